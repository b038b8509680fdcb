/* Task 7.5: the mutex. A mutex that hands over passes these, and so does one that allows barging.
 */
#include "task_calls.h"

static weft_mutex *mutex;
static int turns_taken; /* guarded by the mutex */

static int create_mutex(void)
{
    return weft_mutex_create(&mutex);
}

static void create_locked(void)
{
    CHECK_OK(create_mutex());
    CHECK_OK(weft_mutex_lock(mutex));
}

/* Gives the number of turns that others had before, or the error. */
static int take_a_turn(weft_time deadline)
{
    int error = weft_mutex_lock_until(mutex, deadline);
    if (error) {
        CHECK_EQ(weft_mutex_unlock(mutex), -EPERM);
        return error;
    }
    int turn = turns_taken;
    weft_yield();
    turns_taken = turn + 1;
    CHECK_OK(weft_mutex_unlock(mutex));
    return turn;
}

static int unlock(int64_t unused)
{
    (void)unused;
    return weft_mutex_unlock(mutex);
}

/* False if the mutex went straight to a waiter. */
static bool unlock_and_barge(void)
{
    CHECK_OK(weft_mutex_unlock(mutex));
    return weft_mutex_try_lock(mutex) == 0;
}

static int meddle(int64_t unused)
{
    CHECK_EQ(weft_mutex_try_lock(mutex), -EBUSY);
    return unlock(unused);
}

TASK_TEST(mutex_knows_its_holder, "7.5", 3,
          "Many tasks share a thread, so a thread's id cannot name the holder. See "
          "weft__caller_id. A free mutex is taken whatever the deadline, even if cancelled.")
{
    check_create_without_memory(create_mutex);
    CHECK_EQ(weft_mutex_unlock(mutex), -EPERM);
    CHECK_OK(weft_mutex_try_lock(mutex));
    CHECK_EQ(weft_mutex_lock_until(mutex, 0), -EDEADLK);
    CHECK_EQ(finish_call(start_call(A_TASK, meddle, 0)), -EPERM);
    pending_call *waiter = start_waiting(A_TASK, take_a_turn, WEFT_NEVER);
    CHECK_EQ(weft_mutex_try_lock(mutex), -EBUSY);
    CHECK_EQ(weft_mutex_lock(mutex), -EDEADLK);
    FOR_EACH_KIND (kind)
        CHECK_EQ(finish_call(start_call(kind, meddle, 0)), -EPERM);
    test_note("unlock must not switch tasks, even if the time slice is over");
    slice_is_over = true;
    bool switched = false;
    CHECK_OK(weft_go(set_flag, &switched));
    CHECK_OK(weft_mutex_unlock(mutex));
    CHECK(!switched);
    slice_is_over = false;
    test_note("the mutex has been unlocked");
    CHECK_EQ(weft_mutex_unlock(mutex), -EPERM);
    CHECK_EQ(finish_call(waiter), 0);
    CHECK_EQ(take_a_turn(0), 1);
    CHECK_EQ(call_when_cancelled(take_a_turn, WEFT_NEVER), 2);
    weft_mutex_destroy(mutex);
    weft_mutex_destroy(NULL);
}

static void check_waiters_go_in_order(void)
{
    pending_call *calls[2 * CALLER_KINDS];
    create_locked();
    for (int i = 0; i < 2 * CALLER_KINDS; i++)
        calls[i] = start_waiting(i % CALLER_KINDS, take_a_turn, WEFT_NEVER);
    CHECK_OK(weft_mutex_unlock(mutex));
    for (int i = 0; i < 2 * CALLER_KINDS; i++)
        CHECK_EQ(finish_call(calls[i]), i);

    test_note("the mutex is unlocked again before the first waiter has had a chance to run");
    turns_taken = 0;
    CHECK_OK(weft_mutex_lock(mutex));
    pending_call *first = start_waiting(A_TASK, take_a_turn, WEFT_NEVER);
    pending_call *second = start_waiting(A_THREAD, take_a_turn, WEFT_NEVER);
    if (unlock_and_barge())
        CHECK_OK(weft_mutex_unlock(mutex));
    let_thread_run(second);
    CHECK_EQ(finish_call(first), 0);
    CHECK_EQ(finish_call(second), 1);
    weft_mutex_destroy(mutex);
}

TASK_TEST(mutex_serves_waiters_in_order_and_starves_nobody, "7.5", 5,
          "Each unlock lets the longest waiter in, and that waiter must then be the holder. If the "
          "holder at once locks again, a waiter that is only woken to try always loses. It must "
          "get the mutex in the end, and keep its place in line meanwhile.")
{
    check_waiters_go_in_order();

    test_note("the holder unlocks and at once locks again, over and over");
    pending_call *calls[3];
    turns_taken = 0;
    create_locked();
    for (int i = 0; i < 3; i++)
        calls[i] = start_waiting(A_TASK, take_a_turn, WEFT_NEVER);
    for (int greedy_turns = 0; turns_taken < 3; greedy_turns++) {
        CHECK_LT(greedy_turns, 1000);
        for (int again = 0; again < 2; again++) {
            CHECK_OK(weft_mutex_unlock(mutex));
            CHECK_OK(weft_mutex_lock(mutex));
        }
        CHECK_OK(weft_sleep(WEFT_MILLISECOND));
    }
    CHECK_OK(weft_mutex_unlock(mutex));
    for (int i = 0; i < 3; i++)
        CHECK_EQ(finish_call(calls[i]), i);
    weft_mutex_destroy(mutex);
}

/* It starts and ends with the mutex held. */
static void check_deadline_passes_after_the_unlock(bool barge)
{
    test_note("the first waiter's deadline passes just after an unlock%s",
              barge ? " and a try_lock" : "");
    weft_time deadline;
    pending_call *quitter = start_timed(take_a_turn, &deadline);
    pending_call *stayer = start_call(A_TASK, take_a_turn, WEFT_NEVER);
    CHECK_OK(weft_mutex_unlock(mutex));
    bool barged = barge && weft_mutex_try_lock(mutex) == 0;
    block_until(deadline);
    int result = finish_call(quitter);
    if (barged || result < 0)
        CHECK_EQ(result, -ETIMEDOUT);
    if (barged)
        CHECK_OK(weft_mutex_unlock(mutex));
    CHECK_GE(finish_call(stayer), 0);
    CHECK_OK(weft_mutex_try_lock(mutex));
}

TASK_TEST(
    mutex_waiter_that_gives_up_strands_nobody, "7.5", 3,
    "The first waiter is cancelled or times out just before an unlock, or just after. Whether "
    "or not it gets the mutex, who wakes the second?")
{
    create_locked();
    check_gives_up(take_a_turn);
    check_deadline_passes_after_the_unlock(false);
    check_deadline_passes_after_the_unlock(true);
    for (int order = 0; order < 3; order++) {
        test_note("%s", (const char *[]){"cancel, unlock", "unlock, cancel",
                                         "unlock, cancel, try_lock"}[order]);
        pending_call *quitter = start_waiting(A_TASK, take_a_turn, WEFT_NEVER);
        pending_call *stayer = start_waiting(A_TASK, take_a_turn, WEFT_NEVER);
        if (order == 0)
            cancel_call(quitter);
        CHECK_OK(weft_mutex_unlock(mutex));
        cancel_call(quitter);
        bool barged = order == 2 && weft_mutex_try_lock(mutex) == 0;
        int result = finish_call(quitter);
        if (order == 0 || result < 0)
            CHECK_EQ(result, -ECANCELED);
        if (barged)
            CHECK_OK(weft_mutex_unlock(mutex));
        CHECK_GE(finish_call(stayer), 0);
        CHECK_OK(weft_mutex_try_lock(mutex));
    }

    test_note("a waiter with a far deadline must get the mutex as soon as any other");
    pending_call *patient = start_call(A_TASK, take_a_turn, weft_after(AN_HOUR));
    CHECK_OK(weft_mutex_unlock(mutex));
    CHECK(!is_waiting(patient));
    CHECK_GE(finish_call(patient), 0);
    weft_mutex_destroy(mutex);
}

static weft_sem told_to_unlock;

static int hold_until_told(int64_t unused)
{
    CHECK_OK(weft_mutex_lock(mutex));
    weft_sem_wait(&told_to_unlock);
    return unlock(unused);
}

static atomic_int winners, losers;

static int try_to_hold_until_told(int64_t use_try_lock)
{
    int error = use_try_lock ? weft_mutex_try_lock(mutex) : weft_mutex_lock_until(mutex, 0);
    if (error) {
        losers++;
        return error;
    }
    if (++winners > 1)
        FAIL("both threads have taken the mutex");
    weft_sem_wait(&told_to_unlock);
    return unlock(0);
}

/* Stops a thread just after it has looked at the free mutex under the lock, if it does so. */
static pending_call *start_looking(bool use_try_lock)
{
    CHECK_OK(weft_mutex_lock(mutex));
    pending_call *in_the_way = start_paused(BEFORE_JOINING_A_LIST, take_a_turn, 0);
    pending_call *call =
        start_paused(BEFORE_A_CONTENDED_LOCK, try_to_hold_until_told, use_try_lock);
    resume_call(in_the_way);
    CHECK_EQ(finish_call(in_the_way), -ETIMEDOUT);
    CHECK_OK(weft_mutex_unlock(mutex));
    advance_call(call, AFTER_A_CONTENDED_LOCK);
    return call;
}

static void check_only_one_takes_it(bool use_try_lock, bool under_the_lock)
{
    test_note("two threads take a free mutex at once, with %s", use_try_lock ? "try_lock" : "lock");
    winners = losers = 0;
    pending_call *first = under_the_lock
                              ? start_looking(use_try_lock)
                              : start_paused(FINDING_ITS_ID, try_to_hold_until_told, use_try_lock);
    pending_call *second = start_call(A_THREAD, try_to_hold_until_told, use_try_lock);
    resume_call(first);
    WAIT_UNTIL(losers);
    weft_sem_post(&told_to_unlock);
    CHECK_EQ(finish_call(first) + finish_call(second), use_try_lock ? -EBUSY : -ETIMEDOUT);
}

static void check_unlock_finds_a_joiner(void)
{
    test_note("the unlock comes while a waiter has the lock, and is not yet in the list");
    pending_call *holder = start_waiting(A_THREAD, hold_until_told, 0);
    pending_call *waiter = start_paused(BEFORE_JOINING_A_LIST, take_a_turn, WEFT_NEVER);
    weft_sem_post(&told_to_unlock);
    is_waiting(holder);
    resume_call(waiter);
    CHECK_OK(finish_call(holder));
    CHECK_GE(finish_call(waiter), 0);
}

/* A mutex that hands over has no second wait, and just serves all three in turn. */
static void check_no_wake_is_lost_on_a_second_wait(void)
{
    test_note("a woken waiter loses to a newcomer, who unlocks as the waiter joins a list again");
    pending_call *holder = start_paused(BEFORE_WAKING, hold_until_told, 0);
    pending_call *waiter = start_waiting(A_THREAD, take_a_turn, WEFT_NEVER);
    pause_later(waiter, BEFORE_JOINING_A_LIST);
    weft_sem_post(&told_to_unlock);
    is_waiting(holder);
    pending_call *newcomer = start_call(A_THREAD, hold_until_told, 0);
    resume_call(holder);
    is_waiting(waiter);
    weft_sem_post(&told_to_unlock);
    is_waiting(newcomer);
    resume_call(waiter);
    CHECK_OK(finish_call(holder));
    CHECK_OK(finish_call(newcomer));
    CHECK_GE(finish_call(waiter), 0);
}

TASK_TEST(mutex_calls_are_one_step_each, "7.5", 2,
          "The holder may unlock between your seeing that the mutex is taken and your joining the "
          "list. Somebody may lock between your seeing that it is free and your taking it.")
{
    for (pause_point at = BEFORE_A_CONTENDED_LOCK; at <= AFTER_A_CONTENDED_LOCK; at++) {
        create_locked();
        check_no_wake_is_lost(at, take_a_turn, unlock);
        weft_mutex_destroy(mutex);
    }
    CHECK_OK(create_mutex());
    CHECK_OK(weft_sem_init(&told_to_unlock, 0));
    check_unlock_finds_a_joiner();
    check_no_wake_is_lost_on_a_second_wait();
    for (int under_the_lock = 0; under_the_lock < 2; under_the_lock++) {
        check_only_one_takes_it(true, under_the_lock);
        check_only_one_takes_it(false, under_the_lock);
    }
    weft_sem_destroy(&told_to_unlock);
    weft_mutex_destroy(mutex);
}

static int take_many_turns(int64_t unused)
{
    (void)unused;
    for (size_t i = 0; i < scaled(1000, 40); i++) {
        if (i % 4 == 1 && weft_mutex_try_lock(mutex) == 0) {
            turns_taken++;
            CHECK_OK(weft_mutex_unlock(mutex));
        } else if (take_a_turn(i % 3 ? WEFT_NEVER : 0) == -ETIMEDOUT) {
            CHECK_GE(take_a_turn(WEFT_NEVER), 0);
        }
    }
    return 0;
}

GRADED_TEST(mutex_excludes_in_a_crowd, "7.5", 3,
            "Tasks on three workers and plain threads count under the mutex, and some give up "
            "waiting. Can two of them both believe that they hold it?")
{
    CHECK_OK(create_mutex());
    run_crowd(8, take_many_turns);
    CHECK_EQ(turns_taken, 8 * scaled(1000, 40));
    weft_mutex_destroy(mutex);
}

static int take_a_turn_and_destroy(weft_time deadline)
{
    int result = take_a_turn(deadline);
    weft_mutex_destroy(mutex);
    return result;
}

static void destroy_under_a_waiter(void *unused)
{
    (void)unused;
    create_locked();
    start_waiting(A_TASK, take_a_turn, WEFT_NEVER);
    weft_mutex_destroy(mutex);
}

static bool loser_has_run;

static void destroy_under_a_loser(void *unused)
{
    create_locked();
    start_waiting(A_TASK, take_a_turn, WEFT_NEVER);
    if (!unlock_and_barge()) {
        let_tasks_run();
        destroy_under_a_waiter(unused);
    }
    if (loser_has_run)
        let_tasks_run();
    weft_mutex_destroy(mutex);
}

static void destroy_after_the_wake(void *unused)
{
    (void)unused;
    CHECK_OK(create_mutex());
    CHECK_OK(weft_sem_init(&told_to_unlock, 0));
    pending_call *holder = start_paused(AFTER_WAKING, hold_until_told, 0);
    pending_call *waiter = start_waiting(A_THREAD, take_a_turn_and_destroy, WEFT_NEVER);
    weft_sem_post(&told_to_unlock);
    is_waiting(holder);
    is_waiting(waiter);
    resume_call(holder);
    CHECK_OK(finish_call(holder));
    CHECK_OK(finish_call(waiter));
    weft_sem_destroy(&told_to_unlock);
}

GRADED_TEST(mutex_is_destroyed_safely, "7.5", 2,
            "The waiter that you wake may lock, unlock and destroy the mutex before your unlock "
            "returns. Read what weft__check_unused does.")
{
    check_destroy_aborts(destroy_under_a_waiter, "mutex");
    test_note("a waiter that was woken, and has lost the mutex to somebody else, is still waiting");
    check_destroy_aborts(destroy_under_a_loser, "mutex");
    loser_has_run = true;
    check_destroy_aborts(destroy_under_a_loser, "mutex");
    run_on_one_worker(destroy_after_the_wake);
}
