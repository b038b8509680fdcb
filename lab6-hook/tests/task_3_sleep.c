/* Task 6.3: sleep, usleep and nanosleep. */
#include "task_support.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>

#include <weft/timer.h>

static struct timespec remaining;
static _Thread_local weft_time clock_lead;
static _Thread_local unsigned long clock_readings;

weft_time __real_weft_now(void);

weft_time __wrap_weft_now(void)
{
    clock_readings++;
    return __real_weft_now() + clock_lead;
}

static bool time_flies;

int __real_weft_sleep_until(weft_time deadline);

int __wrap_weft_sleep_until(weft_time deadline)
{
    if (!time_flies)
        return __real_weft_sleep_until(deadline);
    clock_lead = deadline - __real_weft_now();
    return 0;
}

/* Programs commonly pass one struct as both arguments. */
static ssize_t nanosleep_an_hour(void)
{
    remaining = (struct timespec){.tv_sec = 3600};
    return nanosleep(&remaining, &remaining);
}

static ssize_t nanosleep_with_a_fraction(void)
{
    return nanosleep(&(struct timespec){4000, 999999999}, NULL);
}

static ssize_t nanosleep_for_ever(void)
{
    return nanosleep(&(struct timespec){LONG_MAX, 999999999}, NULL);
}

/* 71 minutes. A thousand times this is 296 in 32 bits. */
static ssize_t usleep_over_an_hour(void)
{
    return usleep(4290672329u);
}

static ssize_t sleep_an_hour(void)
{
    return sleep(3600);
}

static ssize_t sleep_the_longest(void)
{
    return sleep(UINT_MAX);
}

GRADED_IN_TASK(sleeps_let_other_tasks_run, "6.3", 3,
               "Each of the three parks its task once, for the whole time, and not its thread.")
{
    /* Each ends before the one above it, so its timer is the next. */
    const struct {
        const char *name;
        ssize_t (*call)(void);
        weft_time length;
    } sleeps[] = {
        {"usleep", usleep_over_an_hour, 4290672329 * WEFT_MICROSECOND},
        {"nanosleep", nanosleep_with_a_fraction, 4001 * WEFT_SECOND - 1},
        {"sleep", sleep_an_hour, AN_HOUR},
    };
    side_task sleepers[WEFT__LENGTH(sleeps)];
    for (size_t i = 0; i < WEFT__LENGTH(sleeps); i++) {
        test_note("%s", sleeps[i].name);
        weft_time start = weft_now();
        START_PARKED(&sleepers[i], sleeps[i].call);
        weft_time wakes_after = weft_timers_next(weft_timers_current()) - start;
        CHECK_GE(wakes_after, sleeps[i].length);
        CHECK_LE(wakes_after, weft_now() - start + sleeps[i].length + WEFT_SECOND / 2);
    }
    for (size_t i = 0; i < WEFT__LENGTH(sleeps); i++)
        CHECK_NE(side_cancel(&sleepers[i]), 0);

    test_note("a sleep of a second runs to its end");
    time_flies = true;
    CHECK_OK(sleep(1));
}

static void sleep_a_little(void)
{
    for (int round = 0; round < 3; round++) {
        weft_time start = weft_now();
        CHECK_OK(usleep(900));
        CHECK_LASTED(start, 900 * WEFT_MICROSECOND);
        start = weft_now();
        remaining = (struct timespec){.tv_nsec = 1900000};
        CHECK_OK(nanosleep(&remaining, &remaining));
        CHECK_LASTED(start, 1900 * WEFT_MICROSECOND);
        if (remaining.tv_nsec != 1900000)
            FAIL("a nanosleep that was not cut short has changed `remaining`");
    }
    CHECK_OK(usleep(0));
    CHECK_OK(sleep(0));
}

GRADED_TEST(sleeps_never_end_early, "6.3", 2,
            "Stay in nanoseconds: 900 microseconds are not 0 milliseconds.")
{
    run_as_only_task(sleep_a_little);
    test_note("after the runtime has stopped");
    sleep_a_little();
}

GRADED_IN_TASK(nanosleep_checks_its_argument, "6.3", 2,
               "See ERRORS in nanosleep(2). A hook fails as libc does, with -1 and errno.")
{
    CHECK_ERRNO(nanosleep(&(struct timespec){0, 1000000000}, NULL), EINVAL);
    CHECK_ERRNO(nanosleep(&(struct timespec){0, -1}, NULL), EINVAL);
    CHECK_ERRNO(nanosleep(&(struct timespec){-1, 0}, NULL), EINVAL);
    /* Valgrind would object if a right solution left this one to the kernel. */
    if (!under_valgrind())
        CHECK_ERRNO(nanosleep(NULL, NULL), EFAULT);
}

GRADED_IN_TASK(a_huge_sleep_does_not_overflow, "6.3", 1,
               "Seconds times 10^9 can overflow, and so can now plus that. See given/util.h in "
               "lab 1, and weft_after.")
{
    side_task sleeper;
    START_PARKED(&sleeper, nanosleep_for_ever);
    CHECK_ERRNO(side_cancel(&sleeper), ECANCELED);
    weft_time start = weft_now();
    START_PARKED(&sleeper, sleep_the_longest);
    ssize_t seconds = side_cancel(&sleeper);
    CHECK_GE(seconds, UINT_MAX - (weft_now() - start) / WEFT_SECOND);
}

GRADED_IN_TASK(a_cancelled_sleep_tells_what_was_left, "6.3", 2,
               "nanosleep fills in `remaining`, usleep only fails, and sleep rounds up.")
{
    side_task sleeper;
    weft_time start = weft_now();
    START_PARKED(&sleeper, nanosleep_an_hour);
    CHECK_ERRNO(side_cancel(&sleeper), ECANCELED);
    weft_time left = remaining.tv_sec * WEFT_SECOND + remaining.tv_nsec;
    CHECK_LT(left, AN_HOUR);
    CHECK_GE(left, AN_HOUR - (weft_now() - start));
    CHECK_LT(remaining.tv_nsec, WEFT_SECOND);

    START_PARKED(&sleeper, usleep_over_an_hour);
    CHECK_ERRNO(side_cancel(&sleeper), ECANCELED);

    start = weft_now();
    START_PARKED(&sleeper, sleep_an_hour);
    clock_lead = 800 * WEFT_MILLISECOND;
    ssize_t seconds = side_cancel(&sleeper);
    CHECK_LE(seconds, 3600);
    CHECK_GE(seconds, 3600 - (weft_now() - start) / WEFT_SECOND);

    test_note("the deadline has passed by the time that the cancelled task runs");
    side_start(&sleeper, nanosleep_an_hour);
    clock_lead = 2 * AN_HOUR;
    CHECK_ERRNO(side_cancel(&sleeper), ECANCELED);
    CHECK_GE(remaining.tv_sec, 0);
    CHECK_GE(remaining.tv_nsec, 0);
}

static ssize_t sleep_all_three_ways(void)
{
    return usleep(500) || nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL) || sleep(0);
}

GRADED_IN_TASK(a_sleep_leaves_errno_alone, "6.3", 1,
               "A call that succeeds ends with the errno that it began with, which need not be 0.")
{
    side_task sleeper;
    side_start(&sleeper, sleep_all_three_ways);
    while (!sleeper.done) {
        errno = EBADF;
        weft_yield();
    }
    CHECK_OK(side_finish(&sleeper));
    CHECK_EQ(errno, UNTOUCHED);
}

static atomic_bool slept;

/* On the basic driver, weft_sleep_until gives -ENOTSUP. */
static void sleep_without_timers(void)
{
    weft_time start = weft_now();
    CHECK_OK(weft__hook_sleep_until(start + SHORT_WAIT));
    CHECK_LASTED(start, SHORT_WAIT);
    slept = true;
}

static void ignore_signal(int number)
{
    (void)number;
}

static void *interrupt_until_slept(void *thread)
{
    while (!slept) {
        pthread_kill(*(pthread_t *)thread, SIGUSR1);
        test_sleep_ns(2 * WEFT_MILLISECOND);
    }
    return NULL;
}

static void sleep_without_memory(void)
{
    test_note("there is no memory for a timer: the thread should block once, and not poll");
    long sleeps = thread_sleep_count(test_thread_id());
    weft_time start = weft_now();
    clock_readings = 0;
    fault_alloc(FAULT_EVERY);
    errno = UNTOUCHED;
    CHECK_OK(usleep(SHORT_WAIT / WEFT_MICROSECOND));
    CHECK_EQ(errno, UNTOUCHED);
    fault_clear();
    CHECK_LE(clock_readings, 100);
    CHECK_LASTED(start, SHORT_WAIT);
    if (!under_valgrind() && !under_tsan() && !under_emulator()) /* which have waits of their own */
        CHECK_LE(thread_sleep_count(test_thread_id()) - sleeps, 10);
}

GRADED_TEST(a_sleep_without_a_timer_still_sleeps, "6.3", 2,
            "If the task cannot park, block the thread until the deadline, past any signal. A "
            "hook would bring you back here, so go to the kernel or to libc.")
{
    run_as_only_task(sleep_without_memory);
    test_note("the driver has no timers, and signals keep arriving");
    CHECK_OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore_signal}, NULL));
    pthread_t self = pthread_self(), interrupter;
    CHECK_OK(pthread_create(&interrupter, NULL, interrupt_until_slept, &self));
    run_on_basic_driver(sleep_without_timers);
    CHECK_OK(pthread_join(interrupter, NULL));
}
