// Task 4.7: waiting with a deadline.
#include "timed_waits.h"
#include "timer_driver.h"

static atomic_bool done;
static weft_token token;

static void sleep_several_lengths(void *unused)
{
    (void)unused;
    const weft_time lengths[] = {INT64_MIN, -1, 0, 1, 900000, 2100000};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        weft_time began = weft_now();
        CHECK_OK(weft_sleep(lengths[i]));
        CHECK_GE(weft_now() - began, lengths[i]);
    }
    weft_token abandoned = weft_park_prepare();
    CHECK_OK(weft_sleep_until(INT64_MIN));
    CHECK_EQ(weft_wake(abandoned, 0), -ESTALE);
    weft_token late = weft_park_prepare();
    CHECK_EQ(weft_park_until("a test", weft_after(WEFT_MILLISECOND)), -ETIMEDOUT);
    CHECK_EQ(weft_wake(late, 0), -ESTALE);
    CHECK_EQ(weft_park_until("no wait is open", weft_after(HOUR)), -EINVAL);
    done = true;
}

GRADED_TEST(task_sleeps_at_least_as_long_as_asked, "4.7", 1,
            "A timeout is success for a sleep. weft__timer_start_at takes no negative deadline.")
{
    run_task(sleep_several_lengths, NULL);
    CHECK(done);
}

GRADED_TEST(thread_sleeps_at_least_as_long_as_asked, "4.7", 1,
            "A plain thread has no timers, but has a semaphore. Its wait must be closed too.")
{
    sleep_several_lengths(NULL);
}

static weft_time base;
static size_t asleep, awake;

static void sleep_for_turn(void *turn)
{
    asleep++;
    CHECK_OK(weft_sleep_until(base + (weft_time)(size_t)turn));
    awake = awake * 10 + (size_t)turn;
}

static void start_sleepers(void *unused)
{
    (void)unused;
    const size_t turns[] = {3, 1, 4, 2};
    // On a slow machine some may wake before the last has lain down. Then try a longer sleep.
    for (weft_time length = 2 * WEFT_MILLISECOND; !done; length *= 2) {
        base = weft_after(length);
        asleep = awake = 0;
        for (size_t i = 0; i < 4; i++)
            CHECK_OK(weft_go(sleep_for_turn, (void *)turns[i]));
        while (asleep < 4)
            weft_yield();
        done = weft_now() < base;
        while (awake < 1000)
            weft_yield();
    }
    CHECK_EQ(awake, 1234);
}

GRADED_TEST(sleepers_share_a_worker_and_wake_in_order, "4.7", 2,
            "Park the task, not the thread. Give the timer the deadline itself, not a duration.")
{
    run_task(start_sleepers, NULL);
}

static void sleep_until_other_has_run(void *unused)
{
    (void)unused;
    CHECK_OK(weft_go(raise_flag, &done));
    CHECK_OK(weft_sleep_until(0));
    CHECK(done);
    test_note("a timer marked `only_wakes` needs no task of its own");
    CHECK_EQ(weft__here.worker->started, 2);
}

GRADED_TEST(sleep_into_the_past_lets_others_run, "4.7", 1,
            "Returning at once would let a loop of short sleeps starve the other tasks.")
{
    run_task(sleep_until_other_has_run, NULL);
}

static void sleep_until_just_after_base(void *unused)
{
    (void)unused;
    WAIT_UNTIL(weft_now() > base + 2);
    sleep_for_turn((void *)2);
}

static void sleep_until_base(void *unused)
{
    base = weft_after(WEFT_MILLISECOND);
    CHECK_OK(weft_go(sleep_until_just_after_base, unused));
    weft__here.worker->next_poll = weft_after(HOUR); // the worker looks only once both lie down
    sleep_for_turn((void *)1);
}

GRADED_TEST(sleep_into_the_past_waits_its_turn, "4.7", 1,
            "Another task's deadline was earlier still. Use a timer, whatever the deadline.")
{
    run_task(sleep_until_base, NULL);
    CHECK_EQ(awake, 12);
}

static void park_after_the_wake(void *unused)
{
    (void)unused;
    const weft_time deadlines[] = {0, weft_after(HOUR), WEFT_NEVER};
    for (size_t i = 0; i < 3; i++) {
        CHECK_OK(weft_wake(weft_park_prepare(), 7));
        CHECK_EQ(weft_park_until("a test", deadlines[i]), 7);
    }
    // Nothing of those waits is left to end this one early.
    weft_time deadline = weft_after(2 * WEFT_MILLISECOND);
    CHECK_OK(weft_sleep_until(deadline));
    CHECK_GE(weft_now(), deadline);
}

GRADED_TEST(wake_that_came_first_beats_the_deadline, "4.7", 1,
            "The timeout is only one more waker. Let weft_wake decide, and weft_park report.")
{
    park_after_the_wake(NULL);
    run_task(park_after_the_wake, NULL);
}

static void park_for_an_hour(void *unused)
{
    (void)unused;
    token = weft_park_prepare();
    done = true;
    CHECK_EQ(weft_park_until("a test", weft_after(HOUR)), 7);
    if (weft_timers_current())
        CHECK_EQ(weft_timers_count(weft_timers_current()), 0);
}

GRADED_TEST(wake_ends_a_long_wait_and_its_timer, "4.7", 1,
            "Really sleep, and leave no timer behind: it would keep the scheduler from stopping.")
{
    weft_scheduler *scheduler = scheduler_apart(1);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, park_for_an_hour, NULL));
    sleeping_worker(scheduler, 0);
    CHECK_OK(weft_wake(token, 7));
    weft_scheduler_destroy(scheduler);

    weft_thread *thread;
    done = false;
    last_timed_wait = 0;
    CHECK_OK(weft_thread_create(&thread, park_for_an_hour, NULL, NULL));
    WAIT_UNTIL(done);
    check_sleeps_for_long(weft_thread_id(thread));
    CHECK_OK(weft_wake(token, 7));
    CHECK_OK(weft_thread_join(thread));
}

int __real_weft__timer_start_at(weft_timer *timer, weft_time deadline);

int __wrap_weft__timer_start_at(weft_timer *timer, weft_time deadline)
{
    const weft__stack *stack = weft__here.task ? &weft__here.task->fiber.stack : NULL;
    if (stack && (uintptr_t)timer->arg - (uintptr_t)stack->bottom < stack->size)
        FAIL("the timer's argument points into the task's stack, which the final stage may copy "
             "away");
    return __real_weft__timer_start_at(timer, deadline);
}

static void park_until(void *deadline)
{
    token = weft_park_prepare();
    CHECK_EQ(weft_park_until("a reply", *(weft_time *)deadline), 7);
}

GRADED_TEST(a_wait_has_its_reason_and_a_timer_if_need_be, "4.7", 1,
            "Pass the reason on to weft_park. WEFT_NEVER needs no timer.")
{
    weft_scheduler *scheduler = scheduler_here();
    weft_time deadlines[] = {weft_after(HOUR), WEFT_NEVER};
    for (size_t i = 0; i < 2; i++) {
        CHECK_OK(weft_scheduler_submit(scheduler, 0, park_until, &deadlines[i]));
        CHECK_OK(weft_scheduler_run_ready(scheduler));
        CHECK_STR_EQ(token.waiter->reason, "a reply");
        CHECK_EQ(weft_timers_count(weft_scheduler_timers(scheduler, 0)),
                 deadlines[i] != WEFT_NEVER);
        CHECK_OK(weft_wake(token, 7));
        CHECK_OK(weft_scheduler_run_ready(scheduler));
    }
    weft_scheduler_destroy(scheduler);
}

static void park_without_a_timer(void *expected)
{
    fault_alloc(FAULT_EVERY);
    token = weft_park_prepare();
    int result = weft_park_until("a test", weft_after(WEFT_MILLISECOND));
    if (result != -ETIMEDOUT || !weft_timers_current()) // a solution may need no memory
        CHECK_EQ(result, *(int *)expected);
    CHECK_EQ(weft_wake(token, 0), -ESTALE);

    weft_time deadline = weft_after(20 * WEFT_MILLISECOND);
    result = weft_sleep_until(deadline);
    if (result != 0 || weft_now() < deadline)
        CHECK_EQ(result, *(int *)expected);

    CHECK_OK(weft_wake(weft_park_prepare(), 7));
    CHECK_EQ(weft_park_until("a test", weft_after(HOUR)), 7);
    fault_clear();
}

GRADED_TEST(failed_wait_is_closed, "4.7", 1,
            "A waker may already have the token. Treat the failure as you treat a timeout.")
{
    run_task(park_without_a_timer, &(int){-ENOMEM});

    weft_scheduler *scheduler;
    weft_scheduler_options options = {.workers = 1, .driver = &weft_basic_driver};
    int expected = -ENOTSUP;
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, park_without_a_timer, &expected));
    weft_scheduler_destroy(scheduler);
}
