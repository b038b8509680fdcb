/* Task 3.2: submitting, running and yielding. The test's thread is the only worker. */
#include "scheduler_support.h"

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

GRADED_TEST(tasks_run_in_the_order_submitted, "3.2", 3,
            "Submit only queues. The loop must also run what its tasks add on the way.")
{
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, WEFT_ANY_WORKER, spawn_child, "a"));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "b"));
    CHECK_STR_EQ(trace, "");
    run_and_expect("abc");
}

GRADED_TEST(yield_takes_turns, "3.2", 3,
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
            "This queue never becomes empty. Polling once, or only at the end, is not enough.")
{
    scheduler = caller_only();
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
    fault_alloc(FAULT_EVERY);
    CHECK_EQ(weft_scheduler_submit(scheduler, 0, record, "x"), -ENOMEM);
    fault_clear();

    scheduler->stopped = true; /* as weft_scheduler_stop will, in task 3.3 */
    CHECK_EQ(weft_scheduler_submit(scheduler, 0, record, "x"), -ESHUTDOWN);
    CHECK_EQ(weft_scheduler_submit_batch(scheduler, 0, &item, 1), -ESHUTDOWN);
    scheduler->stopped = false;

    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "a"));
    run_and_expect("a");
}

GRADED_TEST(a_batch_is_all_or_none, "3.2", 4,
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

GRADED_TEST(a_visitor_notifies_once, "3.2", 3,
            "Queue first, then notify, once a call, and all of it inside the visit.")
{
    wrappers.instead_of_tickle = check_tickle;
    scheduler = caller_only();
    on_other_thread(submit_as_visitor, NULL);
    run_and_expect("abcd");
}
