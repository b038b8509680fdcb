/* Tasks 1.1 and 1.2: the semaphore. */
#include <limits.h>
#include <stdlib.h>

#include <weft/sem.h>

#include "interleave.h"
#include "side_call.h"

static weft_sem sem;

static int wait_plainly(void)
{
    weft_sem_wait(&sem);
    return 0;
}

static void post(void)
{
    CHECK_OK(weft_sem_post(&sem));
}

/* Checks how many units are left, and destroys the semaphore. */
static void finish_with(unsigned expected)
{
    unsigned units_left = 0;
    while (units_left <= expected && weft_sem_try_wait(&sem) == 0)
        units_left++;
    CHECK_EQ(units_left, expected);
    weft_sem_destroy(&sem);
}

GRADED_TEST(sem_counts_units, "1.1", 3,
            "Each unit, initial or posted, lets exactly one wait through.")
{
    CHECK_OK(weft_sem_init(&sem, 2));
    weft_sem_wait(&sem);
    CHECK_OK(weft_sem_try_wait(&sem));
    CHECK_EQ(weft_sem_try_wait(&sem), -EAGAIN);
    for (int i = 0; i < 3; i++)
        post();
    finish_with(3);
}

GRADED_TEST(sem_reports_errors, "1.1", 2,
            "pthread calls return a positive error, and Weft a negative one. A failed post must "
            "leave the count, which is unsigned, and the lock as they were. Destroy whatever you "
            "have initialised.")
{
    const char *calls[] = {"pthread_mutex_init", "pthread_cond_init"};
    for (int i = 0; i < 4; i++) {
        int error = i < 2 ? ENOMEM : EAGAIN;
        test_note("%s fails", calls[i % 2]);
        fault_call(calls[i % 2], 1, error);
        int result = weft_sem_init(&sem, 0);
        CHECK_EQ(result, fault_clear() ? -error : 0);
        if (result == 0)
            weft_sem_destroy(&sem);
        check_all_destroyed();
    }
    test_note("the count is UINT_MAX");
    CHECK_OK(weft_sem_init(&sem, UINT_MAX));
    CHECK_EQ(weft_sem_post(&sem), -EOVERFLOW);
    CHECK_OK(weft_sem_try_wait(&sem));
    post();
    weft_sem_wait(&sem);
    post();
    CHECK_EQ(weft_sem_post(&sem), -EOVERFLOW);
    weft_sem_destroy(&sem);
    test_note("the semaphore has been destroyed");
    check_all_destroyed();
}

GRADED_TEST(sem_wakes_a_sleeper_for_each_post, "1.1", 3,
            "A waiter sleeps; it does not spin or poll. If posts come faster than sleepers wake, "
            "does each post still wake somebody?")
{
    side_call waiters[6];
    forbid_short_waits();
    CHECK_OK(weft_sem_init(&sem, 0));
    for (int i = 0; i < 6; i++)
        side_block(&waiters[i], wait_plainly);
    side_check_not_polling(&waiters[0]);
    hold_woken_threads();
    for (int i = 0; i < 6; i++)
        post();
    release_woken_threads();
    for (int i = 0; i < 6; i++)
        side_finish(&waiters[i]);
    finish_with(0);
}

GRADED_TEST(sem_wakes_a_latecomer, "1.1", 1,
            "A thread begins to wait in the middle of your post. Does the signal come after that?")
{
    CHECK_OK(weft_sem_init(&sem, 0));
    for (unsigned gap = 1; gap <= GAPS; gap++)
        side_run_in_gap(gap, post, wait_plainly);
    finish_with(0);
}

static int wait_with_false_alarms(void)
{
    wake_spuriously(3);
    return wait_plainly();
}

GRADED_TEST(sem_survives_spurious_wakeups, "1.1", 3,
            "What does a return from pthread_cond_wait tell you about the count?")
{
    side_call waiter;
    CHECK_OK(weft_sem_init(&sem, 0));
    side_block(&waiter, wait_with_false_alarms);
    post();
    side_finish(&waiter);
    finish_with(0);
}

static int taken;

static void try_to_take(void)
{
    int result = weft_sem_try_wait(&sem);
    taken += result == 0;
}

static int posted;

static void try_to_post(void)
{
    int result = weft_sem_post(&sem);
    posted += result == 0;
}

GRADED_TEST(sem_calls_are_atomic, "1.1", 2,
            "Looking at the count and acting on what you saw belong in one critical section.")
{
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        taken = 0;
        CHECK_OK(weft_sem_init(&sem, 1));
        rival_in_gap(gap, try_to_take);
        try_to_take();
        rival_finish();
        CHECK_EQ(taken, 1);

        rival_in_gap(gap, post);
        weft_sem_wait(&sem);
        rival_finish();

        rival_in_gap(gap, post);
        post();
        rival_finish();
        finish_with(2);

        posted = 0;
        CHECK_OK(weft_sem_init(&sem, UINT_MAX - 1));
        rival_in_gap(gap, try_to_post);
        try_to_post();
        rival_finish();
        CHECK_EQ(posted, 1);
        weft_sem_destroy(&sem);
    }
}

static bool owed;

static void repay(void)
{
    owed = false;
    post();
}

static void snatch(void)
{
    owed = weft_sem_try_wait(&sem) == 0;
    if (owed)
        rival_in_wait(repay);
}

/* A rival takes the only unit if it can, and gives it back once the call sleeps. */
static void check_outlasts_a_rival(int (*wait)(void))
{
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        CHECK_OK(weft_sem_init(&sem, 1));
        rival_in_gap(gap, snatch);
        CHECK_OK(wait());
        if (owed)
            FAIL("the wait returned although another thread had taken the only unit");
        rival_finish();
        finish_with(0);
    }
}

GRADED_TEST(sem_wait_takes_the_unit_that_it_saw, "1.1", 2,
            "If you unlock between seeing a unit and taking it, another thread can have it.")
{
    check_outlasts_a_rival(wait_plainly);
}

static weft_sem *doomed;

static void take_and_destroy(void)
{
    if (weft_sem_try_wait(doomed) != 0)
        return;
    weft_sem_destroy(doomed);
    forbid_memory(doomed, sizeof *doomed);
    free(doomed);
    doomed = NULL;
}

GRADED_TEST(sem_can_be_destroyed_by_its_waiter, "1.1", 2,
            "Once another thread can take the unit, it can also free the semaphore. What does "
            "post still touch after that moment?")
{
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        forbid_memory(NULL, 0);
        doomed = malloc(sizeof *doomed);
        CHECK_OK(weft_sem_init(doomed, 0));
        rival_in_gap(gap, take_and_destroy);
        CHECK_OK(weft_sem_post(doomed));
        rival_finish();
        if (doomed)
            take_and_destroy();
        CHECK_NULL(doomed);
    }
}

static void check_times_out(void)
{
    weft_time deadline = weft_after(20 * WEFT_MILLISECOND);
    CHECK_EQ(weft_sem_wait_until(&sem, deadline), -ETIMEDOUT);
    CHECK_GE(weft_now(), deadline);
}

GRADED_TEST(timed_wait_follows_the_monotonic_clock, "1.2", 2,
            "On which clock does pthread_cond_timedwait read its deadline, unless told otherwise?")
{
    forbid_wall_clock();
    CHECK_OK(weft_sem_init(&sem, 0));
    check_times_out();
    finish_with(0);
}

GRADED_TEST(timed_wait_ends_at_its_deadline, "1.2", 1,
            "Pass the same deadline on each time, to the nanosecond, however far away it is. The "
            "clock in this test is a pretended one, so the speed of the machine plays no part.")
{
    const weft_time start = 1000 * WEFT_SECOND + WEFT_SECOND / 2, day = 86400 * WEFT_SECOND;
    const weft_time lengths[] = {WEFT_MILLISECOND - 1, WEFT_SECOND * 3 / 4, 60 * day + 999999};
    CHECK_OK(weft_sem_init(&sem, 0));
    for (int i = 0; i < 3; i++) {
        test_note("the deadline is %lld ns away", (long long)lengths[i]);
        weft_time deadline = start + lengths[i];
        pretend_time(start);
        wake_spuriously(1);
        CHECK_EQ(weft_sem_wait_until(&sem, deadline), -ETIMEDOUT);
        weft_time late_by = weft_now() - deadline;
        CHECK_GE(late_by, 0);
        CHECK_LE(late_by, 10 * WEFT_MILLISECOND);
    }
    pretend_time(0);
    finish_with(0);
}

GRADED_TEST(timed_wait_takes_any_deadline, "1.2", 3,
            "A unit that is there beats a deadline that has passed. A timespec cannot be negative.")
{
    const weft_time past[] = {INT64_MIN, -WEFT_SECOND - 1, -1, 0, weft_now()};
    CHECK_OK(weft_sem_init(&sem, 0));
    for (int i = 0; i < 5; i++) {
        test_note("the deadline is %lld", (long long)past[i]);
        post();
        CHECK_OK(weft_sem_wait_until(&sem, past[i]));
        CHECK_EQ(weft_sem_wait_until(&sem, past[i]), -ETIMEDOUT);
    }
    finish_with(0);

    test_note("the count is UINT_MAX");
    CHECK_OK(weft_sem_init(&sem, UINT_MAX));
    CHECK_OK(weft_sem_wait_until(&sem, 0));
    weft_sem_destroy(&sem);
}

static int wait_an_hour(void)
{
    wake_spuriously(2);
    return weft_sem_wait_until(&sem, weft_after(3600 * WEFT_SECOND));
}

static int wait_for_ever(void)
{
    return weft_sem_wait_until(&sem, WEFT_NEVER);
}

GRADED_TEST(timed_wait_sleeps_until_a_post, "1.2", 3,
            "A far deadline, even WEFT_NEVER, is one long sleep that only a unit ends.")
{
    side_call hour, ever;
    forbid_short_waits();
    CHECK_OK(weft_sem_init(&sem, 0));
    side_block(&hour, wait_an_hour);
    side_block(&ever, wait_for_ever);
    side_check_not_polling(&hour);
    hold_woken_threads();
    post();
    post();
    release_woken_threads();
    CHECK_OK(side_finish(&hour));
    CHECK_OK(side_finish(&ever));
    finish_with(0);
}

GRADED_TEST(timed_wait_takes_the_unit_that_it_saw, "1.2", 1,
            "Losing a unit to another thread is no timeout. See it and take it under one lock, and "
            "sleep only if you have seen none since you last locked.")
{
    check_outlasts_a_rival(wait_for_ever);

    CHECK_OK(weft_sem_init(&sem, 0));
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        rival_in_gap(gap, post);
        CHECK_OK(wait_for_ever());
        rival_finish();
    }
    finish_with(0);
}

GRADED_TEST(timed_wait_survives_spurious_wakeups, "1.2", 2,
            "A wait that returns 0 has neither timed out nor promised you a unit.")
{
    CHECK_OK(weft_sem_init(&sem, 0));
    wake_spuriously(3);
    check_times_out();
    finish_with(0);
}

GRADED_TEST(timed_wait_never_loses_a_unit, "1.2", 2,
            "A post and the timeout can come together. Take the unit and say so, or leave it.")
{
    time_out_with_rival();
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        CHECK_OK(weft_sem_init(&sem, 0));
        rival_in_gap(gap, post);
        int result = weft_sem_wait_until(&sem, weft_after(WEFT_MILLISECOND));
        rival_finish();
        if (result != 0)
            CHECK_EQ(result, -ETIMEDOUT);
        finish_with(result == 0 ? 0 : 1);
    }
}
