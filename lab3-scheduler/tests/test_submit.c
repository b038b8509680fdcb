/* Task 3.2: submitting, running and yielding. No worker runs but the test's thread. */
#include <stdlib.h>

#include "scheduler_support.h"
#include "submission.h"

static weft_scheduler *scheduler;

static void run_and_expect(const char *expected)
{
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_STR_EQ(trace, expected);
    weft_scheduler_destroy(scheduler);
}

static void spawn_child(void *text)
{
    CHECK_OK(weft_go(record, "c"));
    record(text);
}

GRADED_TEST(tasks_run_in_the_order_submitted, "3.2", 1,
            "Submit only queues. The loop must also run what its tasks add on the way.")
{
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, WEFT_ANY_WORKER, spawn_child, "a"));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "b"));
    CHECK_STR_EQ(trace, "");
    run_and_expect("abc");
}

GRADED_TEST(yield_takes_turns, "3.2", 1,
            "A suspended task runs again only if its job is in the queue. Who puts it there?")
{
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record_and_yield_twice, "a"));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "b"));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record_and_yield_twice, "c"));
    run_and_expect("abcacac");
}

static void yield_while_prepared(void *text)
{
    /* As weft_park_prepare will, in task 3.6. */
    weft__waiter_self()->prepared = true;
    record_and_yield_twice(text);
    weft__waiter_self()->prepared = false;
}

GRADED_TEST(yield_sometimes_returns_at_once, "3.2", 1,
            "The comment above weft_yield names two cases in which it does nothing.")
{
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, yield_while_prepared, "a"));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "b"));
    weft_yield();
    run_and_expect("aaab");
}

static void yield_with_low_priority(void *text)
{
    weft__here.task->job.priority = WEFT__LOW;
    record_and_yield_twice(text);
}

GRADED_TEST(the_queue_is_reached_only_through_the_worker, "3.2", 1,
            "Use weft__enqueue and weft__dequeue: the final stage gives a worker three queues.")
{
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, yield_with_low_priority, "a"));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record_and_yield_twice, "b"));
    weft__job urgent = {.fn = record, .arg = "!", .borrowed = true, .priority = WEFT__HIGH};
    weft__enqueue(&scheduler->workers[0], &urgent);
    run_and_expect("!abbbaa");
}

static void yield_until_event(void *unused)
{
    (void)unused;
    probes[0].event_registered = probes[0].event_happened = true;
    weft__expect_events(weft__here.worker);
    test_note("yielding until the worker polls its driver");
    while (tasks_done == 0)
        weft_yield();
    record("seen");
}

GRADED_TEST(a_busy_worker_still_polls, "3.2", 2,
            "Poll before every look at the queue, the first one too. It may never become empty.")
{
    scheduler = caller_only();
    test_note("an event has happened, and the queue is empty at the first look");
    probes[0].event_registered = probes[0].event_happened = true;
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_EQ(tasks_done, 1);

    tasks_done = 0;
    CHECK_OK(weft_scheduler_submit(scheduler, 0, yield_until_event, NULL));
    run_and_expect("seen");
}

GRADED_TEST(submit_reports_errors, "3.2", 2,
            "Pass errors on, and end the visit on every path that began one, and only on those.")
{
    scheduler = caller_only();
    const weft_work item = {.fn = record, .arg = "x"};
    CHECK_EQ(weft_scheduler_submit(scheduler, 0, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_scheduler_submit(scheduler, 1, record, "x"), -EINVAL);
    CHECK_EQ(weft_scheduler_submit(scheduler, -2, record, "x"), -EINVAL);
    CHECK_EQ(weft_scheduler_submit_batch(scheduler, 1000000, &item, 1), -EINVAL);
    CHECK_EQ(weft_scheduler_submit_fiber(scheduler, 0, weft_fiber_main()), -EBUSY);
    fault_alloc(FAULT_EVERY);
    CHECK_EQ(weft_scheduler_submit(scheduler, 0, record, "x"), -ENOMEM);
    fault_clear();

    scheduler->stopped = true; /* as weft_scheduler_stop will, in task 3.3 */
    CHECK_EQ(weft_scheduler_submit(scheduler, 0, record, "x"), -ESHUTDOWN);
    CHECK_EQ(weft_scheduler_submit_batch(scheduler, 0, &item, 1), -ESHUTDOWN);
    scheduler->stopped = false;

    test_note("a stop has begun, but the scheduler has not stopped");
    scheduler->stopping = true;
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "a"));
    CHECK_OK(weft_scheduler_submit_batch(scheduler, 0, &item, 1));
    scheduler->stopping = false;
    run_and_expect("ax");
}

GRADED_TEST(a_batch_is_all_or_none, "3.2", 2,
            "A queued job cannot be taken back. And what becomes of the jobs that you had made "
            "before the one that failed?")
{
    scheduler = caller_only();
    weft_fiber *fiber;
    CHECK_OK(weft_fiber_create(&fiber, record_and_yield_twice, "b", NULL));
    weft_work items[] = {{record, "a", NULL}, {.fiber = fiber}, {record, "c", NULL}, {0}};
    for (unsigned nth = 1; nth <= 3; nth++) {
        test_note("allocation %u fails, and the last item is not valid", nth);
        fault_alloc(nth);
        int error = weft_scheduler_submit_batch(scheduler, 0, items, 4);
        CHECK_EQ(error, fault_clear() ? -ENOMEM : -EINVAL);
        CHECK_OK(weft_scheduler_run_ready(scheduler));
        CHECK_STR_EQ(trace, "");
    }
    test_note("submitting the valid items");
    CHECK_OK(weft_scheduler_submit_batch(scheduler, 0, items, 0));
    CHECK_OK(weft_scheduler_submit_batch(scheduler, WEFT_ANY_WORKER, items, 3));
    run_and_expect("abcbb");
}

static void submit_a_huge_batch(void *unused)
{
    (void)unused;
    size_t count = scaled(100000, 500);
    weft_work *items = calloc(count, sizeof *items);
    CHECK_NOT_NULL(items);
    for (size_t i = 0; i < count; i++)
        items[i].fn = count_task;
    CHECK_OK(weft_scheduler_submit_batch(scheduler, 0, items, count));
    free(items);
    weft_yield();
    CHECK_EQ(tasks_done, count);
}

GRADED_TEST(a_batch_may_be_of_any_size, "3.2", 1,
            "An array of a fixed size is too small, and so is a task's stack. Jobs can be chained.")
{
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, submit_a_huge_batch, NULL));
    run_and_expect("");
}

static int tickles;

static bool check_tickle(weft__worker *worker)
{
    if (!weft__has_mail(worker))
        FAIL("the worker was notified before its job was queued");
    if (weft__try_lock(&scheduler->lock))
        FAIL("the worker was notified outside the visit, when the scheduler may have been freed");
    tickles++;
    return false;
}

static void submit_as_visitor(void *unused)
{
    (void)unused;
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "a"));
    CHECK_EQ(tickles, 1);
    const weft_work items[] = {{record, "b", NULL}, {record, "c", NULL}, {record, "d", NULL}};
    CHECK_OK(weft_scheduler_submit_batch(scheduler, 0, items, 3));
    CHECK_EQ(tickles, 2);
}

GRADED_TEST(a_visitor_notifies_once, "3.2", 1,
            "Queue first, then notify, once a call, and all of it inside the visit.")
{
    stand_ins.tickle = check_tickle;
    scheduler = caller_only();
    on_other_thread(submit_as_visitor, NULL);
    run_and_expect("abcd");
}

static int tickles_of[WEFT_MAX_WORKERS];

static bool count_tickle(weft__worker *worker)
{
    tickles_of[worker->index]++;
    return true;
}

/* Empties the queues, and returns how many workers had jobs. */
static unsigned check_who_was_notified(void)
{
    unsigned with_mail = 0;
    CHECK(weft__visit_begin(scheduler));
    for (unsigned i = 0; i < scheduler->count; i++) {
        weft__worker *worker = &scheduler->workers[i];
        bool has_mail = weft__has_mail(worker);
        if (tickles_of[i] != has_mail)
            FAIL("worker %u has %s, and was notified %d times", i, has_mail ? "mail" : "no mail",
                 tickles_of[i]);
        with_mail += has_mail;
        tickles_of[i] = 0;
        for (weft__job *job; (job = weft__dequeue(worker));)
            weft__job_discard(scheduler, job);
    }
    weft__visit_end(scheduler);
    return with_mail;
}

GRADED_TEST(each_worker_with_mail_is_notified_once, "3.2", 1,
            "Choose a worker for each job of a batch as you queue it. There may be very many "
            "workers, and those that got nothing are left asleep.")
{
    static weft_work items[2 * WEFT_MAX_WORKERS];
    for (size_t i = 0; i < WEFT__LENGTH(items); i++)
        items[i].fn = count_task;
    stand_ins.tickle = count_tickle;
    scheduler = without_threads(WEFT_MAX_WORKERS, false);
    const int last = WEFT_MAX_WORKERS - 1;

    test_note("a batch for any worker");
    CHECK_OK(weft_scheduler_submit_batch(scheduler, WEFT_ANY_WORKER, items, WEFT__LENGTH(items)));
    CHECK_GT(check_who_was_notified(), WEFT_MAX_WORKERS / 2);
    test_note("one task for any worker");
    CHECK_OK(weft_scheduler_submit(scheduler, WEFT_ANY_WORKER, count_task, NULL));
    CHECK_EQ(check_who_was_notified(), 1);
    test_note("a batch for the last worker");
    CHECK_OK(weft_scheduler_submit_batch(scheduler, last, items, 3));
    CHECK(weft__has_mail(&scheduler->workers[last]));
    CHECK_EQ(check_who_was_notified(), 1);
    test_note("one task for the last worker");
    CHECK_OK(weft_scheduler_submit(scheduler, last, count_task, NULL));
    CHECK(weft__has_mail(&scheduler->workers[last]));
    CHECK_EQ(check_who_was_notified(), 1);
    destroy_without_stop(scheduler);
}

/* The sleeper can steal the job only if it is woken to watch. */
static void check_summons_a_watcher(void *unused)
{
    (void)unused;
    weft__worker *self = &scheduler->workers[0], *sleeper = &scheduler->workers[1];
    sleeper->sleeping = sleeper->absent = true; /* absent, so that it is not chosen */
    CHECK_OK(weft_go(count_task, NULL));
    CHECK(weft__has_mail(self));
    CHECK_PTR_EQ(scheduler->watcher, sleeper);
    scheduler->watcher = NULL;
    CHECK_OK(
        weft_scheduler_submit_batch(scheduler, WEFT_ANY_WORKER, &(weft_work){.fn = count_task}, 1));
    CHECK_PTR_EQ(scheduler->watcher, sleeper);
}

GRADED_TEST(a_worker_notifies_even_itself, "3.2", 1,
            "weft__notify does more than tickle, so call it whichever worker was chosen.")
{
    stand_ins.tickle = count_tickle;
    scheduler = without_threads(2, true);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, check_summons_a_watcher, NULL));
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_EQ(tasks_done, 2);
    destroy_without_stop(scheduler);
}
