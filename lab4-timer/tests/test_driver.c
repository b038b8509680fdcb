// Task 4.6: a worker drives a set. These use the real clock, and assert only "not too early".
#include "timed_waits.h"
#include "timer_driver.h"

static weft_scheduler *scheduler;
static weft_timer *timer;
static atomic_bool fired;

static weft_timer *start_on_worker(unsigned worker, weft_time period, weft_fn fn, void *arg)
{
    weft_timer *new;
    CHECK_OK(weft_timer_create(&new, weft_scheduler_timers(scheduler, worker), fn, arg, NULL));
    CHECK_OK(weft_timer_start(new, period));
    return new;
}

static void finish(void)
{
    weft_scheduler_destroy(scheduler);
    weft_timer_destroy(timer);
}

static void check_is_a_task_on_worker_1(void *earliest)
{
    CHECK_GE(weft_now(), *(weft_time *)earliest);
    CHECK_EQ(weft_worker_index(), 1);
    CHECK_NOT_NULL(weft__here.task);
    weft_timer_destroy(timer); // frees the job that started this task
    timer = NULL;
    weft_yield();
    fired = true;
}

GRADED_TEST(stop_waits_for_a_timer_and_its_task, "4.6", 2,
            "The wait must end at the next deadline, and the callback needs a task of its own.")
{
    scheduler = scheduler_apart(2);
    sleeping_worker(scheduler, 1);
    weft_time earliest = weft_after(5 * WEFT_MILLISECOND);
    CHECK_OK(weft_timer_create(&timer, weft_scheduler_timers(scheduler, 1),
                               check_is_a_task_on_worker_1, &earliest, NULL));
    CHECK_OK(weft_timer_start(timer, 5 * WEFT_MILLISECOND));
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK(fired);
    finish();
}

static size_t calls;

static void check_turn(void *turn)
{
    CHECK_EQ(calls++, (size_t)turn);
}

GRADED_TEST(
    dispatch_takes_all_that_are_due, "4.6", 2,
    "More timers may be due than your array holds. Only `only_wakes` ones fire on the spot.")
{
    static weft_timer *timers[1500];
    scheduler = scheduler_here();
    for (size_t i = 0; i < WEFT__LENGTH(timers); i++)
        timers[i] = start_on_worker(0, 0, check_turn, (void *)i);
    timer = start_on_worker(0, 0, raise_flag, &fired);
    timer->only_wakes = true;

    fault_alloc(FAULT_EVERY);
    weft__timer_driver_dispatch(scheduler->workers[0].driver);
    CHECK_EQ(fault_clear(), 0);
    CHECK_EQ(weft_timers_count(weft_scheduler_timers(scheduler, 0)), 0);
    CHECK(fired);
    CHECK_EQ(calls, 0);
    CHECK(!timers[0]->job.stealable);         // a callback runs on the worker whose set it is in
    CHECK_OK(weft_scheduler_stop(scheduler)); // they are between the heap and the run queue
    CHECK_EQ(calls, WEFT__LENGTH(timers));
    CHECK_EQ(scheduler->workers[0].started, calls); // none for the timer that only wakes
    for (size_t i = 0; i < WEFT__LENGTH(timers); i++)
        weft_timer_destroy(timers[i]);
    finish();
}

GRADED_TEST(wait_keeps_the_callers_deadline_too, "4.6", 1,
            "There are two deadlines: the next timer's, and the one that wait was given.")
{
    scheduler = scheduler_here();
    timer = start_on_worker(0, HOUR, raise_flag, &fired);
    weft__driver *driver = scheduler->workers[0].driver;
    weft__timer_driver_wait(driver, 0);
    weft__timer_driver_wait(driver, 0);
    weft__timer_driver_wait(driver, weft_after(WEFT_MILLISECOND));

    test_note("a timer is due; only dispatch may collect it");
    CHECK_OK(weft_timer_start(timer, 0));
    weft__timer_driver_wait(driver, WEFT_NEVER);
    CHECK_EQ(weft_timers_count(weft__timers_of(driver)), 1);
    CHECK_OK(weft_timer_cancel(timer));
    finish();
}

static void forget_earlier_waits(void *unused)
{
    (void)unused;
    last_timed_wait = 0;
}

GRADED_TEST(earlier_timer_wakes_a_sleeping_worker, "4.6", 1,
            "The worker sleeps until what was the next deadline, and must not poll. Who tells it?")
{
    scheduler = scheduler_apart(1);
    timer = start_on_worker(0, HOUR, raise_flag, &fired);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, forget_earlier_waits, NULL));
    check_sleeps_for_long(sleeping_worker(scheduler, 0));
    if (last_timed_wait > weft_timers_next(weft_scheduler_timers(scheduler, 0)))
        FAIL("the worker means to sleep past its timer's deadline");
    CHECK_OK(weft_timer_reset(timer, WEFT_MILLISECOND, WEFT_FROM_NOW));
    WAIT_UNTIL(fired);
    finish();
}

static void cancel_timer(void *unused)
{
    (void)unused;
    CHECK_OK(weft_timer_cancel(timer));
}

GRADED_TEST(cancelling_the_last_timer_lets_stop_return, "4.6", 1,
            "The thread that cancels may be a worker, but not the one that drives this set.")
{
    scheduler = scheduler_apart(2);
    timer = start_on_worker(0, HOUR, raise_flag, &fired);
    weft_thread *stopper = begin_to_stop(scheduler);
    sleeping_worker(scheduler, 0);
    CHECK_OK(weft_scheduler_submit(scheduler, 1, cancel_timer, NULL));
    CHECK_OK(weft_thread_join(stopper));
    CHECK(!fired);
    finish();
}

static void take_long_turns(void *unused)
{
    (void)unused;
    weft_yield();
    timer = start_on_worker(0, 0, raise_flag, &fired);
    for (int turns = 0; !fired; turns++) {
        CHECK_LT(turns, 20);
        test_sleep_ns(11 * WEFT_MILLISECOND); // stands for a long computation
        weft_yield();
    }
}

GRADED_TEST(timer_fires_beside_a_task_that_only_yields, "4.6", 2,
            "A busy worker never waits, and seldom looks at the clock unless it expects events.")
{
    scheduler = scheduler_here();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, take_long_turns, NULL));
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK(fired);
    finish();
}

static void note_wake(weft__driver *driver)
{
    fired = true;
    weft_timer_driver.wake(driver);
}

static weft_driver kind_that_notes_wakes(void)
{
    weft_driver kind = weft_timer_driver;
    kind.extends = &weft_timer_driver;
    kind.wake = note_wake;
    return kind;
}

GRADED_TEST(on_change_wakes_the_drivers_own_kind, "4.6", 1,
            "Lab 5's driver does not sleep on the semaphore. Go through driver->kind.")
{
    weft_driver kind = kind_that_notes_wakes();
    CHECK_OK(weft_scheduler_create(&scheduler,
                                   &(weft_scheduler_options){.workers = 1, .driver = &kind}));
    sleeping_worker(scheduler, 0);
    fired = false;
    timer = start_on_worker(0, 0, check_turn, NULL);
    CHECK(fired);
    finish();
}

static void start_and_cancel(void *unused)
{
    timer = start_on_worker(0, HOUR, check_turn, unused);
    CHECK(scheduler->workers[0].expects_events);
    fired = false;
    cancel_timer(unused);
    if (!fired)
        FAIL("another thread cancelled the last timer, and the driver was not woken");
}

GRADED_TEST(a_change_reaches_a_worker_that_is_awake, "4.6", 1,
            "It may have seen a timer pending and be about to sleep, so a tickle is not enough. "
            "Or it may stay busy. And worker 0 of another scheduler is not this worker.")
{
    weft_driver kind = kind_that_notes_wakes();
    weft_scheduler_options options = {.workers = 1, .use_caller = true, .driver = &kind};
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    weft_scheduler *other = scheduler_apart(1);
    CHECK_OK(weft_scheduler_submit(other, 0, start_and_cancel, NULL));
    weft_scheduler_destroy(other);
    finish();
}
