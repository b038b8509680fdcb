/* Task 3.3: run and stop. The test's thread is the only worker, and where it would sleep, the test
 * stands in for task 3.4. test_drain_together.c has more workers. */
#include "scheduler_support.h"

static weft_scheduler *scheduler;

static void must_not_sleep(weft__worker *worker, weft_time deadline)
{
    (void)worker, (void)deadline;
    FAIL("the only worker went to sleep, and nobody is left to wake it");
}

static void create_scheduler(void)
{
    wrappers.instead_of_sleep = must_not_sleep;
    scheduler = caller_only();
}

GRADED_TEST(run_drains_and_can_be_repeated, "3.3", 2,
            "After a run, `drained`, `dismissed` and `caller_in_run` must be fit for the next.")
{
    create_scheduler();
    CHECK_OK(weft_scheduler_run(scheduler));
    for (int round = 1; round <= 3; round++) {
        CHECK_OK(weft_scheduler_submit(scheduler, 0, record_and_yield_twice, "a"));
        CHECK_OK(weft_scheduler_run(scheduler));
        CHECK_EQ(strlen(trace), 3 * round);
    }
    weft_scheduler_destroy(scheduler);
}

static void spawn_chain(void *unused)
{
    (void)unused;
    weft_yield();
    if (++tasks_done < 10)
        CHECK_OK(weft_go(spawn_chain, NULL));
}

GRADED_TEST(stop_runs_work_added_meanwhile, "3.3", 1,
            "With use_caller, nobody else will do the work. Stopping is not yet stopped.")
{
    create_scheduler();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, spawn_chain, NULL));
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(tasks_done, 10);
    weft_scheduler_destroy(scheduler);
}

GRADED_TEST(a_stopped_scheduler_stays_stopped, "3.3", 1,
            "<weft/scheduler.h> says what each call gives afterwards, a second stop included.")
{
    create_scheduler();
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(weft_scheduler_submit(scheduler, 0, count_task, NULL), -ESHUTDOWN);
    CHECK_EQ(weft_scheduler_run(scheduler), -ESHUTDOWN);
    CHECK_EQ(weft_scheduler_run_ready(scheduler), -ESHUTDOWN);
    CHECK_OK(weft_scheduler_stop(scheduler));
    weft_scheduler_destroy(scheduler);
}

static void expect_refusal(void *error)
{
    CHECK_EQ(weft_scheduler_run(scheduler), *(int *)error);
    CHECK_EQ(weft_scheduler_stop(scheduler), *(int *)error);
    tasks_done++;
}

GRADED_TEST(run_and_stop_refuse_the_wrong_caller, "3.3", 2,
            "Check who is calling before you change anything.")
{
    create_scheduler();
    int from_thread = -EPERM, from_task = -EDEADLK;
    on_other_thread(expect_refusal, &from_thread);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, expect_refusal, &from_task));
    CHECK_OK(weft_scheduler_run(scheduler));
    submit_count_task(scheduler);
    CHECK_OK(weft_scheduler_run(scheduler));
    CHECK_EQ(tasks_done, 3);
    weft_scheduler_destroy(scheduler);
}

static int sleeps;
static bool owes_dispatch;

static void note_dispatch(weft__worker *worker)
{
    (void)worker;
    owes_dispatch = false;
}

static void sleep_until_event(weft__worker *worker, weft_time deadline)
{
    (void)deadline;
    if (owes_dispatch)
        FAIL("the worker slept twice without weft__dispatch in between");
    if (probes[0].event_happened || !weft__is_idle(worker))
        FAIL("the worker went to sleep though it had work, or had been dismissed");
    if (scheduler->drained > 0)
        FAIL("a worker with a pending event was counted as drained");
    owes_dispatch = true;
    worker->next_poll = WEFT_NEVER; /* so that only weft__dispatch can find the event */
    probes[0].event_happened = ++sleeps == 3;
}

GRADED_TEST(stop_waits_for_a_pending_event, "3.3", 2,
            "Idle is not drained. A sleep may end with nothing to do, and then you sleep again.")
{
    create_scheduler();
    wrappers.instead_of_sleep = sleep_until_event;
    probes[0].after_dispatch = note_dispatch;
    probes[0].event_registered = true;
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(tasks_done, 1);
    weft_scheduler_destroy(scheduler);
}

static void sleep_until_there_are_stacks(weft__worker *worker, weft_time deadline)
{
    if (!weft__is_idle(worker))
        FAIL("the worker went to sleep with a job in its queue");
    if (deadline == WEFT_NEVER)
        FAIL("the worker sleeps with no deadline while a job waits for a stack");
    wrappers.no_stacks = false;
    WAIT_UNTIL(weft_now() >= deadline);
}

GRADED_TEST(a_job_without_a_stack_is_not_lost, "3.3", 2,
            "What does weft__tidy return, and what may it have put in the queue?")
{
    create_scheduler();
    wrappers.instead_of_sleep = sleep_until_there_are_stacks;
    wrappers.no_stacks = true;
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "a"));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "b"));
    CHECK_OK(weft_scheduler_run(scheduler));
    CHECK_STR_EQ(trace, "ab");
    weft_scheduler_destroy(scheduler);
}

static bool submit_when_drained;

bool __real_weft__is_drained(weft__worker *worker);

bool __wrap_weft__is_drained(weft__worker *worker)
{
    bool drained = __real_weft__is_drained(worker);
    /* While the worker holds the lock, no visitor can get in. */
    if (drained && submit_when_drained && weft__try_lock(&scheduler->lock)) {
        weft__unlock(&scheduler->lock);
        submit_when_drained = false;
        on_other_thread(submit_count_task, scheduler);
    }
    return drained;
}

static bool tickle_nobody(weft__worker *worker)
{
    (void)worker;
    return false;
}

static void sleep_only_with_mail(weft__worker *worker, weft_time deadline)
{
    if (!weft__has_mail(worker))
        must_not_sleep(worker, deadline);
}

GRADED_TEST(stop_runs_a_job_that_comes_as_the_worker_drains, "3.3", 2,
            "A job came between weft__is_drained and the lock. Who looks for news? And is the "
            "worker still `dismissed` from an earlier run?")
{
    create_scheduler();
    wrappers.instead_of_sleep = sleep_only_with_mail;
    wrappers.instead_of_tickle = tickle_nobody;
    CHECK_OK(weft_scheduler_run(scheduler));
    submit_when_drained = true;
    CHECK_OK(weft_scheduler_stop(scheduler));
    if (!submit_when_drained && tasks_done == 0)
        FAIL("stop returned, and a job that the scheduler had accepted never ran");
    weft_scheduler_destroy(scheduler);
}

static bool check_dismissals;

void __real_weft__dismiss(weft__worker *worker);

void __wrap_weft__dismiss(weft__worker *worker)
{
    if (check_dismissals && weft__try_lock(&scheduler->lock))
        FAIL("a worker was dismissed without the scheduler's lock");
    __real_weft__dismiss(worker);
}

static weft_thread *holder;
static atomic_bool holding, going_on;
static bool (*nothing_changed)(void);

static void hold_lock_until_caller_waits(void *unused)
{
    (void)unused;
    weft__lock(&scheduler->lock);
    holding = true;
    WAIT_UNTIL(going_on);
    wait_until_asleep(getpid());
    if (weft__try_lock(&scheduler->lock) || !nothing_changed())
        FAIL("your code went on while another thread held the scheduler's lock");
    weft__unlock(&scheduler->lock);
}

static void let_go_of_holder(void)
{
    if (holder)
        CHECK_OK(weft_thread_join(holder));
    holder = NULL;
}

/* Another thread holds the lock from now until this one sleeps, and then asks `unchanged`. */
static void hold_lock(bool (*unchanged)(void))
{
    let_go_of_holder();
    nothing_changed = unchanged;
    holding = going_on = false;
    holder = start_thread(hold_lock_until_caller_waits, NULL);
    WAIT_UNTIL(holding);
    going_on = true;
}

static bool is_not_in_run(void)
{
    return !scheduler->caller_in_run;
}

static bool is_not_stopping(void)
{
    return !scheduler->stopping;
}

static bool is_still_drained(void)
{
    return scheduler->drained == 1 && tasks_done == 0;
}

static void wake_to_a_held_lock(weft__worker *worker, weft_time deadline)
{
    sleep_only_with_mail(worker, deadline);
    test_note("a drained worker wakes");
    if (scheduler->drained > 0)
        hold_lock(is_still_drained);
}

GRADED_TEST(draining_is_decided_under_the_lock, "3.3", 1,
            "Hold the scheduler's lock to set a flag, to count a worker in, and to count it out.")
{
    create_scheduler();
    wrappers.instead_of_sleep = wake_to_a_held_lock;
    wrappers.instead_of_tickle = tickle_nobody;
    check_dismissals = true;
    test_note("weft_scheduler_run begins");
    hold_lock(is_not_in_run);
    CHECK_OK(weft_scheduler_run(scheduler));

    test_note("weft_scheduler_stop begins");
    hold_lock(is_not_stopping);
    submit_when_drained = true;
    CHECK_OK(weft_scheduler_stop(scheduler));
    let_go_of_holder();
    weft_scheduler_destroy(scheduler);
}
