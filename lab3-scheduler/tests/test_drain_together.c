/* Task 3.3 with several workers. The test's thread is worker 0. The others have no threads: the
 * test counts them as drained, gives them news, and stands in for tasks 3.4 and 3.5. */
#include "scheduler_support.h"

enum {
    WORKERS = 3
};

static weft_scheduler *scheduler;
static unsigned others_drained;
static int sleeps;
static bool tried_to_steal, owes_dispatch, has_loot;
static weft_time tidy_deadline;
static void (*during_sleep)(void);

static void count_others(unsigned count)
{
    weft__lock(&scheduler->lock);
    scheduler->drained += count - others_drained;
    others_drained = count;
    weft__unlock(&scheduler->lock);
}

static weft_time pretend_to_tidy(weft__worker *worker)
{
    worker->next_poll = WEFT_NEVER; /* so that only weft__dispatch dispatches */
    return tidy_deadline = weft_after(((weft_time)1 << 32) * WEFT_SECOND);
}

static bool pretend_to_steal(weft__worker *thief)
{
    static weft__job loot;
    if (scheduler->drained > others_drained)
        FAIL("the worker tried to steal while it was counted as drained");
    tried_to_steal = !has_loot;
    if (!has_loot)
        return false;
    has_loot = false;
    loot = (weft__job){.fn = count_task, .borrowed = true};
    weft__enqueue(thief, &loot);
    return true;
}

static void pretend_to_sleep(weft__worker *worker, weft_time deadline)
{
    if (!weft__is_idle(worker))
        FAIL("the worker went to sleep with a job in its queue");
    if (!tried_to_steal)
        FAIL("the worker went to sleep without trying to steal");
    if (deadline != tidy_deadline)
        FAIL("the worker sleeps until some other time than the one that weft__tidy gave");
    if (++sleeps > 1)
        FAIL("the worker went to sleep again, though all had drained and none had news");
    CHECK_EQ(scheduler->drained, others_drained + !probes[0].event_registered);
    tried_to_steal = false;
    owes_dispatch = true;
    during_sleep();
}

static void note_dispatch(weft__worker *worker)
{
    (void)worker;
    if (owes_dispatch && scheduler->drained > others_drained)
        FAIL("the worker dispatched, and so may have got work, while it was counted as drained");
    owes_dispatch = false;
}

static void create_scheduler(void)
{
    stand_ins.tidy = pretend_to_tidy;
    stand_ins.steal = pretend_to_steal;
    stand_ins.sleep = pretend_to_sleep;
    probes[0].after_dispatch = note_dispatch;
    scheduler = without_threads(WORKERS, true);
    count_others(WORKERS - 1);
}

/* `obstacle` keeps the call from ending until the worker has slept, and `remove` has run. */
static void check_waits(int (*call)(weft_scheduler *), const char *obstacle, void (*remove)(void))
{
    test_note("%s", obstacle);
    sleeps = 0;
    during_sleep = remove;
    CHECK_OK(call(scheduler));
    if (sleeps == 0)
        FAIL("the scheduler was taken to have drained");
    if (owes_dispatch)
        FAIL("no weft__dispatch followed the last sleep");
    for (unsigned i = 1; i < WORKERS; i++)
        CHECK_EQ(scheduler->workers[i].dismissed, call != weft_scheduler_run);
}

static void drain_the_others(void)
{
    CHECK(!scheduler->stopped);
    for (unsigned i = 0; i < WORKERS; i++) {
        probes[i].event_registered = false;
        weft__dequeue(&scheduler->workers[i]);
    }
    count_others(WORKERS - 1);
}

GRADED_TEST(the_end_waits_for_every_worker, "3.3", 1,
            "All must be counted, and none may have news, which is more than mail. The end of a "
            "run dismisses worker 0 alone, and the end of a stop all of them.")
{
    create_scheduler();
    for (unsigned i = 1; i < WORKERS; i++) {
        probes[i].event_registered = true;
        check_waits(weft_scheduler_run, "a drained worker has a new event", drain_the_others);
        weft__job mail = {.fn = count_task, .borrowed = true};
        weft__enqueue(&scheduler->workers[i], &mail);
        check_waits(weft_scheduler_run, "a drained worker has mail", drain_the_others);
    }
    count_others(WORKERS - 2);
    check_waits(weft_scheduler_stop, "another worker is busy", drain_the_others);
    CHECK(scheduler->stopped);
    destroy_without_stop(scheduler);
}

static void dismiss_as_last_to_drain(void)
{
    drain_the_others();
    weft__lock(&scheduler->lock);
    scheduler->caller_in_run = false;
    weft__dismiss(&scheduler->workers[0]);
    weft__unlock(&scheduler->lock);
}

GRADED_TEST(an_idle_worker_steals_sleeps_and_dispatches, "3.3", 1,
            "Follow the handout's four steps, whether the worker is drained or only idle.")
{
    create_scheduler();
    has_loot = true;
    probes[0].event_registered = true;
    check_waits(weft_scheduler_run, "the worker has a pending event", drain_the_others);
    CHECK_EQ(tasks_done, 1);

    has_loot = true;
    count_others(WORKERS - 2);
    check_waits(weft_scheduler_run, "the worker is dismissed in its sleep",
                dismiss_as_last_to_drain);
    CHECK_EQ(tasks_done, 2);
    destroy_without_stop(scheduler);
}

static void stop_the_other_scheduler(void *unused)
{
    CHECK_EQ(weft_scheduler_stop(scheduler), -ECANCELED);
    count_task(unused);
}

GRADED_TEST(stop_finds_workers_that_have_drained_already, "3.3", 1,
            "Without use_caller, anybody but the scheduler's own workers may stop it. Nobody else "
            "will look for the end. Return what weft__join_workers returns.")
{
    scheduler = without_threads(WORKERS, false);
    count_others(WORKERS);
    scheduler->failure = -ECANCELED; /* as the final stage can */
    weft_scheduler *outer = caller_only();
    CHECK_OK(weft_scheduler_submit(outer, 0, stop_the_other_scheduler, NULL));
    CHECK_OK(weft_scheduler_run_ready(outer));
    CHECK_EQ(tasks_done, 1);
    CHECK(scheduler->stopped);
    for (unsigned i = 0; i < WORKERS; i++)
        CHECK(scheduler->workers[i].dismissed);
    if (weft_scheduler_stop(scheduler) != -ECANCELED)
        FAIL("a second stop did not end with weft__join_workers; if the first is on another "
             "thread, the workers may still be running");
    destroy_without_stop(scheduler);

    test_note("stopping a scheduler with use_caller");
    outer->failure = -ECANCELED;
    CHECK_EQ(weft_scheduler_stop(outer), -ECANCELED);
    weft_scheduler_destroy(outer);
}
