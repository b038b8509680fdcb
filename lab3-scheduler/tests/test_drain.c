/* Task 3.5: run and stop. The test's thread is the only worker, and where it would sleep, the test
 * stands in for task 3.6. test_drain_together.c has more workers. */
#include "scheduler_support.h"

static weft_scheduler *scheduler;

static void must_not_sleep(weft__worker *worker)
{
    (void)worker;
    FAIL("the only worker went to sleep, and nobody is left to wake it");
}

static void create_scheduler(void)
{
    stand_ins.sleep = must_not_sleep;
    stand_ins.tickle = wake_nobody;
    stand_ins.steal = steal_nothing;
    scheduler = caller_only();
}

GRADED_TEST(run_drains_and_can_be_repeated, "3.5", 1,
            "After a run, `drained`, `should_exit` and `caller_in_run` must be fit for the next.")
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

GRADED_TEST(stop_runs_work_added_meanwhile, "3.5", 1,
            "With use_caller, nobody else will do the work. Stopping is not yet stopped.")
{
    create_scheduler();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, spawn_chain, NULL));
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(tasks_done, 10);
    weft_scheduler_destroy(scheduler);
}

GRADED_TEST(a_stopped_scheduler_stays_stopped, "3.5", 1,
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

GRADED_TEST(run_and_stop_refuse_the_wrong_caller, "3.5", 1,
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

static void sleep_until_event(weft__worker *worker)
{
    if (owes_dispatch)
        FAIL("the worker slept twice without weft__handle_events in between");
    if (probes[0].event_happened || has_queued_jobs(worker))
        FAIL("the worker went to sleep though it had work, or should have exited");
    if (scheduler->drained > 0)
        FAIL("a worker with a pending event was counted as drained");
    owes_dispatch = true;
    worker->next_poll = WEFT_NEVER; /* so that only weft__handle_events can find the event */
    probes[0].event_happened = ++sleeps == 3;
}

GRADED_TEST(stop_waits_for_a_pending_event, "3.5", 1,
            "Idle is not drained. A sleep may end with nothing to do, and then you sleep again.")
{
    create_scheduler();
    stand_ins.sleep = sleep_until_event;
    probes[0].after_dispatch = note_dispatch;
    probes[0].event_registered = true;
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(tasks_done, 1);
    weft_scheduler_destroy(scheduler);
}

static void sleep_until_there_are_stacks(weft__worker *worker)
{
    if (has_queued_jobs(worker))
        FAIL("the worker went to sleep with a job in its queue");
    if (scheduler->drained > 0)
        FAIL("the worker was counted as drained while a job waits for a stack");
    weft_time deadline = weft__policy_sleep_until(worker);
    stand_ins.no_stacks = false;
    WAIT_UNTIL(weft_now() >= deadline);
}

GRADED_TEST(a_job_without_a_stack_is_not_lost, "3.5", 1,
            "An empty queue is not all that weft__is_drained looks at. After a sleep, run again.")
{
    create_scheduler();
    stand_ins.sleep = sleep_until_there_are_stacks;
    stand_ins.no_stacks = true;
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "a"));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "b"));
    CHECK_OK(weft_scheduler_run(scheduler));
    CHECK_STR_EQ(trace, "ab");
    weft_scheduler_destroy(scheduler);
}
