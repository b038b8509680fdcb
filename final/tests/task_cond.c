/* Task 7.6: condition variables. */
#include "task_support.h"

static weft_mutex *mutex;
static weft_cond *cond;

static int create_cond(void)
{
    return weft_cond_create(&cond);
}

static void create_both(void)
{
    CHECK_OK(create_cond());
    CHECK_OK(weft_mutex_create(&mutex));
}

static void destroy_both(void)
{
    weft_cond_destroy(cond);
    weft_mutex_destroy(mutex);
}

static int wait_once(weft_time deadline)
{
    bool shielded = weft_shield(true);
    CHECK_OK(weft_mutex_lock(mutex));
    weft_shield(shielded);
    int result = weft_cond_wait_until(cond, mutex, deadline);
    if (weft_mutex_unlock(mutex))
        FAIL("the wait returned %d without the mutex", result);
    if (weft_shield(shielded) != shielded)
        FAIL("the wait did not leave the shield as it found it");
    return result;
}

static int signal_one(int64_t unused)
{
    (void)unused;
    weft_cond_signal(cond);
    return 0;
}

static int broadcast(int64_t unused)
{
    (void)unused;
    weft_cond_broadcast(cond);
    return 0;
}

TASK_TEST(cond_signal_wakes_one_and_broadcast_all, "7.6", 3,
          "A signal wakes the longest waiter, and a broadcast everybody; each then waits its turn "
          "for the mutex. With nobody waiting, both are forgotten.")
{
    pending_call *calls[CALLER_KINDS];
    create_both();
    weft_cond_signal(cond);
    weft_cond_broadcast(cond);
    FOR_EACH_KIND (kind)
        calls[kind] = start_waiting(kind, wait_once, WEFT_NEVER);
    FOR_EACH_KIND (kind) {
        CHECK(is_waiting(calls[kind]));
        weft_cond_signal(cond);
        CHECK_OK(finish_call(calls[kind]));
    }
    check_wakes_all(wait_once, broadcast, 0);

    FOR_EACH_KIND (kind)
        calls[kind] = start_waiting(kind, wait_once, WEFT_NEVER);
    CHECK_OK(weft_mutex_lock(mutex));
    weft_cond_broadcast(cond);
    FOR_EACH_KIND (kind)
        CHECK(is_waiting(calls[kind]));
    CHECK_OK(weft_mutex_unlock(mutex));
    FOR_EACH_KIND (kind)
        CHECK_OK(finish_call(calls[kind]));
    destroy_both();
}

static void check_relock_is_not_cut_short(void)
{
    test_note("somebody else holds the mutex when the waits end");
    pending_call *signalled = start_waiting(A_TASK, wait_once, WEFT_NEVER);
    pending_call *cancelled = start_waiting(A_TASK, wait_once, WEFT_NEVER);
    weft_time deadline;
    pending_call *late = start_timed(wait_once, &deadline);
    CHECK_OK(weft_mutex_lock(mutex));
    weft_cond_signal(cond);
    cancel_call(cancelled);
    CHECK_OK(weft_sleep_until(deadline + 1));
    CHECK(is_waiting(cancelled));

    test_note("two are cancelled while they wait to get the mutex back");
    cancel_call(signalled);
    cancel_call(late);
    CHECK(is_waiting(signalled));
    CHECK_OK(weft_mutex_unlock(mutex));
    CHECK_OK(finish_call(signalled));
    CHECK_EQ(finish_call(cancelled), -ECANCELED);
    CHECK_EQ(finish_call(late), -ETIMEDOUT);
}

TASK_TEST(cond_wait_that_gives_up_relocks_and_uses_no_signal, "7.6", 4,
          "Neither the deadline nor cancellation may cut short the wait for the mutex, and the "
          "shield must end up as it was. A signal skips a waiter whose wait is over, and a waiter "
          "that a signal has won returns 0.")
{
    create_both();
    check_gives_up(wait_once);
    check_relock_is_not_cut_short();
    check_wake_stands(wait_once, signal_one);

    test_note("the first waiter has just been cancelled");
    pending_call *first = start_waiting(A_TASK, wait_once, WEFT_NEVER);
    pending_call *second = start_waiting(A_TASK, wait_once, WEFT_NEVER);
    cancel_call(first);
    weft_cond_signal(cond);
    CHECK_EQ(finish_call(first), -ECANCELED);
    CHECK_OK(finish_call(second));
    destroy_both();
}

static void destroy_under_a_waiter(void *unused)
{
    (void)unused;
    start_waiting(A_TASK, wait_once, WEFT_NEVER);
    weft_cond_destroy(cond);
}

static int wait_without_the_mutex(weft_time deadline)
{
    return weft_cond_wait_until(cond, mutex, deadline);
}

static void misuse_and_destroy(void *unused)
{
    (void)unused;
    CHECK_EQ(wait_without_the_mutex(WEFT_NEVER), -EPERM);
    CHECK_EQ(wait_without_the_mutex(0), -EPERM);
    CHECK_OK(weft_mutex_lock(mutex));
    CHECK_EQ(finish_call(start_call(A_TASK, wait_without_the_mutex, WEFT_NEVER)), -EPERM);
    CHECK_OK(weft_mutex_unlock(mutex));

    test_note("the condition variable is destroyed as soon as its waiter has been woken");
    pending_call *waiter = start_waiting(A_TASK, wait_once, WEFT_NEVER);
    weft_cond_broadcast(cond);
    weft_cond_destroy(cond);
    CHECK_OK(finish_call(waiter));
}

GRADED_TEST(cond_reports_misuse_and_is_destroyed_safely, "7.6", 1,
            "A wait without the mutex gives -EPERM, and leaves no lock held and no node behind. "
            "After a wake, neither side may touch the condition variable.")
{
    check_create_without_memory(create_cond);
    CHECK_OK(weft_mutex_create(&mutex));
    check_destroy_aborts(destroy_under_a_waiter, "condition variable");
    run_on_one_worker(misuse_and_destroy);
    weft_mutex_destroy(mutex);
    weft_cond_destroy(NULL);
}
