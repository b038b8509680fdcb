/* Task 3.5 with several workers. The test's thread is worker 0. The others have no threads: the
 * test counts them as drained, gives them work, and stands in for task 3.6. */
#include "scheduler_support.h"

enum {
    WORKERS = 3
};

static weft_scheduler *scheduler;
static unsigned others_drained;
static int sleeps;
static bool tried_to_steal, owes_dispatch, has_loot;
static void (*during_sleep)(void);

static void count_others(unsigned count)
{
    weft__lock(&scheduler->lock);
    scheduler->drained += count - others_drained;
    others_drained = count;
    weft__unlock(&scheduler->lock);
}

static bool pretend_to_steal(weft__worker *thief)
{
    static weft__job loot;
    thief->next_poll = WEFT_NEVER; /* so that only weft__handle_events dispatches */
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

static void pretend_to_sleep(weft__worker *worker)
{
    if (has_queued_jobs(worker))
        FAIL("the worker went to sleep with a job in its queue");
    if (!tried_to_steal)
        FAIL("the worker went to sleep without trying to steal");
    if (++sleeps > 1)
        FAIL("the worker went to sleep again, though all had drained and none had pending work");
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
    stand_ins.tickle = wake_nobody;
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
        FAIL("no weft__handle_events followed the last sleep");
    for (unsigned i = 1; i < WORKERS; i++)
        CHECK_EQ(scheduler->workers[i].should_exit, call != weft_scheduler_run);
}

static void drain_the_others(void)
{
    CHECK(!scheduler->stopped);
    for (unsigned i = 0; i < WORKERS; i++) {
        probes[i].event_registered = false;
        weft__policy_pop(&scheduler->workers[i]);
    }
    count_others(WORKERS - 1);
}

GRADED_TEST(the_end_waits_for_every_worker, "3.5", 1,
            "All must be counted, and none may have a remote job or a pending event. The end of a "
            "run tells only worker 0 to exit, and the end of a stop tells them all.")
{
    create_scheduler();
    for (unsigned i = 1; i < WORKERS; i++) {
        probes[i].event_registered = true;
        check_waits(weft_scheduler_run, "a drained worker has a new event", drain_the_others);
        weft__job remote = {.fn = count_task, .borrowed = true};
        weft__enqueue(&scheduler->workers[i], &remote);
        check_waits(weft_scheduler_run, "a drained worker has a remote job", drain_the_others);
    }
    count_others(WORKERS - 2);
    check_waits(weft_scheduler_stop, "another worker is busy", drain_the_others);
    CHECK(scheduler->stopped);
    destroy_without_stop(scheduler);
}

static void end_the_run_as_last_to_drain(void)
{
    drain_the_others();
    weft__lock(&scheduler->lock);
    scheduler->caller_in_run = false;
    scheduler->workers[0].should_exit = true;
    weft__unlock(&scheduler->lock);
}

GRADED_TEST(an_idle_worker_steals_sleeps_and_dispatches, "3.5", 1,
            "Follow the handout's four steps, whether the worker is drained or only idle.")
{
    create_scheduler();
    has_loot = true;
    probes[0].event_registered = true;
    check_waits(weft_scheduler_run, "the worker has a pending event", drain_the_others);
    CHECK_EQ(tasks_done, 1);

    has_loot = true;
    count_others(WORKERS - 2);
    check_waits(weft_scheduler_run, "the worker is told to exit in its sleep",
                end_the_run_as_last_to_drain);
    CHECK_EQ(tasks_done, 2);
    destroy_without_stop(scheduler);
}

static void stop_the_other_scheduler(void *unused)
{
    CHECK_EQ(weft_scheduler_stop(scheduler), -ECANCELED);
    count_task(unused);
}

GRADED_TEST(stop_finds_workers_that_have_drained_already, "3.5", 1,
            "Without use_caller, anybody but the scheduler's own workers may stop it. Nobody else "
            "will look for the end. Return the scheduler's `failure`.")
{
    stand_ins.steal = steal_nothing;
    stand_ins.tickle = wake_nobody;
    scheduler = without_threads(WORKERS, false);
    count_others(WORKERS);
    scheduler->failure = -ECANCELED; /* as a policy can */
    weft_scheduler *outer = caller_only();
    queue_task(outer, stop_the_other_scheduler, NULL);
    CHECK_OK(weft_scheduler_run_ready(outer));
    CHECK_EQ(tasks_done, 1);
    CHECK(scheduler->stopped);
    for (unsigned i = 0; i < WORKERS; i++)
        CHECK(scheduler->workers[i].should_exit);
    test_note("stopping again");
    CHECK_EQ(weft_scheduler_stop(scheduler), -ECANCELED);
    destroy_without_stop(scheduler);

    test_note("stopping a scheduler with use_caller");
    outer->failure = -ECANCELED;
    CHECK_EQ(weft_scheduler_stop(outer), -ECANCELED);
    weft_scheduler_destroy(outer);
}
