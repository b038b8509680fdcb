/* Task 3.4: sleeping and tickling. The first tests call the two functions directly, on a worker
 * whose driver only pretends to wait; the others have one real worker thread. */
#include "scheduler_support.h"

static weft_scheduler *scheduler;

static weft__worker *pretend_worker(void (*instead_of_wait)(weft__worker *))
{
    probes[0].instead_of_wait = instead_of_wait;
    scheduler = caller_only();
    return &scheduler->workers[0];
}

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

GRADED_TEST(sleep_waits_unless_there_is_mail, "3.4", 2,
            "Wait once, until the deadline. Check `sleeping` on each way out.")
{
    weft__worker *worker = pretend_worker(expect_sleeping);
    weft_time deadline = weft_after(60 * WEFT_SECOND);
    weft__sleep(worker, deadline);
    CHECK_EQ(probes[0].waits, 1);
    CHECK_EQ(probes[0].deadline, deadline);
    if (worker->sleeps != 1)
        FAIL("the wait did not go through weft__driver_wait");
    CHECK(!worker->sleeping);

    on_other_thread(submit_count_task, scheduler);
    weft__sleep(worker, deadline);
    CHECK_EQ(probes[0].waits, 1);
    CHECK(!worker->sleeping);
    finish(1);
}

static int looks_until_submit;

static void submit_after_look(void)
{
    if (--looks_until_submit == 0)
        on_other_thread(submit_count_task, scheduler);
}

static void expect_wake_if_submitted(weft__worker *worker)
{
    (void)worker;
    if (looks_until_submit <= 0 && probes[0].wakes == 0)
        FAIL("a job came just after the worker looked for mail; it now sleeps, and nobody woke it");
}

GRADED_TEST(a_job_just_before_the_sleep_is_not_missed, "3.4", 3,
            "The submitter queues and then reads `sleeping`. In which order must the worker take "
            "its own two steps, so that at least one of them sees the other?")
{
    weft__worker *worker = pretend_worker(expect_wake_if_submitted);
    for (int look = 1;; look++) {
        looks_until_submit = look;
        probes[0].wakes = 0;
        wrappers.after_look_at_queue = submit_after_look;
        weft__sleep(worker, WEFT_NEVER);
        wrappers.after_look_at_queue = NULL;
        if (looks_until_submit > 0) {
            if (look == 1)
                FAIL("weft__sleep never looked for mail");
            finish(look - 1);
            return;
        }
        CHECK_OK(weft_scheduler_run_ready(scheduler));
    }
}

static weft__worker *sleeper;
static atomic_int true_tickles;

static void tickle_sleeper(void)
{
    true_tickles += weft__tickle(sleeper);
}

GRADED_TEST(one_sleep_gets_one_wake, "3.4", 3,
            "Two threads may both read `sleeping` as true. Reading and clearing must be one step.")
{
    sleeper = map_pages(sizeof *sleeper);
    memcpy(sleeper, pretend_worker(NULL), sizeof *sleeper);
    CHECK(!weft__tickle(sleeper));
    CHECK_EQ(probes[0].wakes, 0);

    sleeper->sleeping = true;
    race_at_first_write(sleeper, tickle_sleeper, tickle_sleeper);
    tickle_sleeper();
    CHECK_EQ(probes[0].wakes, 1);
    CHECK_EQ(true_tickles, 1);
    unmap_pages(sleeper, sizeof *sleeper);
    finish(0);
}

static void begin_the_next_sleep(weft__worker *worker)
{
    worker->sleeping = true;
}

GRADED_TEST(a_tickle_leaves_the_next_sleep_alone, "3.4", 1,
            "Once it is woken, the worker may be asleep again before weft__tickle has returned.")
{
    weft__worker *worker = pretend_worker(NULL);
    probes[0].after_wake = begin_the_next_sleep;
    worker->sleeping = true;
    CHECK(weft__tickle(worker));
    CHECK(worker->sleeping);
    probes[0].after_wake = NULL;
    CHECK(weft__tickle(worker));
    finish(0);
}

GRADED_TEST(an_idle_thread_sleeps_until_it_is_needed, "3.4", 3,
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

GRADED_TEST(a_worker_thread_keeps_up, "3.4", 2,
            "This also tries task 3.3 without use_caller: who may call run, and who stop?")
{
    scheduler = threads_only(1);
    CHECK_EQ(weft_scheduler_run(scheduler), -EPERM);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, stop_own_scheduler, NULL));
    int count = (int)scaled(20000, 200);
    for (int i = 0; i < count; i++)
        submit_count_task(scheduler);
    finish(count + 1);
}

GRADED_TEST(stop_waits_for_a_worker_that_is_slow_to_wake, "3.4", 2,
            "In task 3.3: this worker still counts as drained, but it has news. Two threads stop.")
{
    scheduler = threads_only(1);
    wait_until_worker_sleeps(0);
    probes[0].hold = true;
    submit_count_task(scheduler);
    weft_thread *first = begin_stop(scheduler), *second = begin_stop(scheduler);
    test_note("submitting while the scheduler is stopping, and has not drained");
    submit_count_task(scheduler);
    probes[0].hold = false;
    CHECK_OK(weft_thread_join(first));
    CHECK_OK(weft_thread_join(second));
    finish(2);
}
