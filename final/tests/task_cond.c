/* Task 7.6: condition variables. */
#include "task_calls.h"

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
    CHECK_OK(weft_mutex_lock(mutex));
    int result = weft_cond_wait_until(cond, mutex, deadline);
    if (weft_mutex_unlock(mutex))
        FAIL("the wait returned %d without the mutex", result);
    if (weft_shield(false))
        FAIL("the wait left the task shielded");
    return result;
}

TASK_TEST(cond_signal_wakes_the_longest_waiter, "7.6", 2,
          "One signal wakes one waiter. A signal with nobody waiting is forgotten.")
{
    pending_call *calls[CALLER_KINDS];
    create_both();
    weft_cond_signal(cond);
    FOR_EACH_KIND (kind)
        calls[kind] = start_waiting(kind, wait_once, WEFT_NEVER);
    FOR_EACH_KIND (kind) {
        CHECK(is_waiting(calls[kind]));
        weft_cond_signal(cond);
        CHECK_OK(finish_call(calls[kind]));
    }
    destroy_both();
}

TASK_TEST(cond_broadcast_wakes_all, "7.6", 2,
          "Everybody wakes, and each then waits its turn for the mutex.")
{
    pending_call *calls[CALLER_KINDS];
    create_both();
    weft_cond_broadcast(cond);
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

TASK_TEST(cond_wait_that_gives_up_relocks, "7.6", 3,
          "Somebody else holds the mutex when the wait ends. Neither the deadline nor cancellation "
          "may cut short the wait for it, and the shield must end up as it was.")
{
    create_both();
    check_times_out(wait_once);

    pending_call *cancelled = start_waiting(A_TASK, wait_once, WEFT_NEVER);
    pending_call *late = start_call(A_TASK, wait_once, weft_after(A_MOMENT));
    CHECK_OK(weft_mutex_lock(mutex));
    cancel_call(cancelled);
    CHECK_OK(weft_sleep(2 * A_MOMENT));
    CHECK(is_waiting(cancelled));
    CHECK_OK(weft_mutex_unlock(mutex));
    CHECK_EQ(finish_call(cancelled), -ECANCELED);
    CHECK_EQ(finish_call(late), -ETIMEDOUT);

    weft_shield(true);
    CHECK_OK(weft_mutex_lock(mutex));
    CHECK_EQ(weft_cond_wait_until(cond, mutex, 0), -ETIMEDOUT);
    CHECK_OK(weft_mutex_unlock(mutex));
    CHECK(weft_shield(false));
    destroy_both();
}

TASK_TEST(cond_wait_that_fails_uses_no_signal, "7.6", 2,
          "A signal skips a waiter whose wait is over. A waiter that a signal has won returns 0, "
          "even if it is cancelled before it runs.")
{
    create_both();
    pending_call *first = start_waiting(A_TASK, wait_once, WEFT_NEVER);
    pending_call *second = start_waiting(A_TASK, wait_once, WEFT_NEVER);
    cancel_call(first);
    weft_cond_signal(cond);
    cancel_call(second);
    CHECK_EQ(finish_call(first), -ECANCELED);
    CHECK_OK(finish_call(second));
    destroy_both();
}

static int lock_and_signal(int64_t unused)
{
    (void)unused;
    CHECK_OK(weft_mutex_lock(mutex));
    weft_cond_signal(cond);
    return weft_mutex_unlock(mutex);
}

TASK_TEST(cond_unlocks_and_waits_as_one_step, "7.6", 2,
          "The test stops the waiter just after it unlocks the mutex, and has another thread lock "
          "and signal. What keeps that signal from finding an empty list?")
{
    create_both();
    pending_call *waiter = start_paused(AFTER_MUTEX_UNLOCK, wait_once, WEFT_NEVER);
    pending_call *signaller = start_call(A_THREAD, lock_and_signal, 0);
    resume_call(waiter);
    CHECK_OK(finish_call(signaller));
    CHECK_OK(finish_call(waiter));
    destroy_both();
}

enum {
    PLAYERS = 6
};
static size_t moves; /* guarded by the mutex */

static int play_in_turn(int64_t player)
{
    for (size_t round = 0; round < scaled(200, 10); round++) {
        CHECK_OK(weft_mutex_lock(mutex));
        while (moves % PLAYERS != (size_t)player)
            CHECK_OK(weft_cond_wait(cond, mutex));
        moves++;
        CHECK_OK(weft_mutex_unlock(mutex));
        weft_cond_broadcast(cond);
    }
    return 0;
}

GRADED_TEST(
    cond_passes_turns_round_a_crowd, "7.6", 2,
    "These broadcasts come without the mutex, so the mutex cannot be what guards your list.")
{
    create_both();
    run_crowd(PLAYERS, play_in_turn);
    CHECK_EQ(moves, PLAYERS * scaled(200, 10));
    destroy_both();
}

static void destroy_under_a_waiter(void *unused)
{
    (void)unused;
    start_waiting(A_TASK, wait_once, WEFT_NEVER);
    weft_cond_destroy(cond);
}

GRADED_TEST(cond_reports_misuse, "7.6", 1,
            "A wait without the mutex gives -EPERM, and leaves no lock held and no node behind.")
{
    check_create_without_memory(create_cond);
    CHECK_OK(weft_mutex_create(&mutex));
    CHECK_EQ(weft_cond_wait(cond, mutex), -EPERM);
    CHECK_EQ(wait_once(0), -ETIMEDOUT);
    check_destroy_aborts(destroy_under_a_waiter, "condition variable");
    destroy_both();
    weft_cond_destroy(NULL);
}
