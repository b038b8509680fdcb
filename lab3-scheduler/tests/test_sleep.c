/* Task 3.6: sleeping and tickling. The races are in explore_sleep.c. */
#include "scheduler_support.h"

static weft_scheduler *scheduler;

static void finish(int expected_tasks)
{
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(tasks_done, expected_tasks);
    weft_scheduler_destroy(scheduler);
}

static void expect_sleeping(weft__worker *worker)
{
    CHECK(worker->sleeping);
}

static weft_time deadline;

static weft_time give_deadline(weft__worker *worker)
{
    if (!worker->sleeping)
        FAIL("the worker asked for its deadline before it had set `sleeping`");
    return deadline = weft_after(((weft_time)1 << 32) * WEFT_SECOND);
}

GRADED_TEST(sleep_waits_unless_there_are_remote_jobs, "3.6", 1,
            "Wait once, until the policy's deadline. Check `sleeping` on each way out.")
{
    probes[0].instead_of_wait = expect_sleeping;
    scheduler = caller_only();
    weft__worker *worker = &scheduler->workers[0];
    stand_ins.sleep_until = give_deadline;
    weft__sleep(worker);
    CHECK_EQ(probes[0].waits, 1);
    CHECK_EQ(probes[0].deadline, deadline);
    CHECK(!worker->sleeping);

    on_other_thread(submit_count_task, scheduler);
    weft__sleep(worker);
    CHECK_EQ(probes[0].waits, 1);
    CHECK(!worker->sleeping);
    finish(1);
}

GRADED_TEST(an_idle_thread_sleeps_until_it_is_needed, "3.6", 1,
            "An idle worker must block in its driver, without the scheduler's lock, and a stop "
            "must notice a worker that has drained already.")
{
    scheduler = threads_only(1);
    for (int round = 1; round <= 3; round++) {
        wait_until_worker_sleeps(0);
        CHECK_EQ(probes[0].deadline, WEFT_NEVER);
        submit_count_task(scheduler);
        WAIT_UNTIL(tasks_done == round);
    }
    wait_until_worker_sleeps(0);
    finish(3);
}

static void stop_own_scheduler(void *unused)
{
    CHECK_EQ(weft_scheduler_stop(scheduler), -EDEADLK);
    count_task(unused);
}

GRADED_TEST(a_worker_thread_keeps_up, "3.6", 1,
            "This also tries task 3.5 without use_caller: who may call run, and who stop?")
{
    scheduler = threads_only(1);
    CHECK_EQ(weft_scheduler_run(scheduler), -EPERM);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, stop_own_scheduler, NULL));
    int count = 200;
    for (int i = 0; i < count; i++)
        submit_count_task(scheduler);
    finish(count + 1);
}
