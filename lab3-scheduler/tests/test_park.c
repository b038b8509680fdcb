/* Task 3.6: park and wake, in tasks and on plain threads. */
#include "polling.h"
#include "scheduler_support.h"

static weft_scheduler *scheduler;
static weft_token token;

static void park_and_expect(void *result)
{
    token = weft_park_prepare();
    record("p");
    CHECK_EQ(weft_park("the test's wake"), *(int *)result);
    record("r");
}

static void wake_with(void *result)
{
    CHECK_OK(weft_wake(token, *(int *)result));
}

/* What holds for any waiter is tried on the plain thread, and then in a task. */
static void on_thread_and_in_task(weft_fn body)
{
    test_note("on a plain thread");
    body(NULL);
    test_note("in a task");
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, body, NULL));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, count_task, NULL));
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(tasks_done, 1);
    weft_scheduler_destroy(scheduler);
}

GRADED_TEST(a_parked_task_lets_others_run, "3.6", 1,
            "Park suspends without queueing, and a wake queues without switching.")
{
    int result = -EPIPE;
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, park_and_expect, &result));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "a"));
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_STR_EQ(trace, "pa");
    CHECK_STR_EQ(token.waiter->reason, "the test's wake");

    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "b"));
    wake_with(&result);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "c"));
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_STR_EQ(trace, "pabrc");
    weft_scheduler_destroy(scheduler);
}

static atomic_bool is_prepared;

static void park_thread(void *result)
{
    token = weft_park_prepare();
    is_prepared = true;
    CHECK_EQ(weft_park("the test's wake"), *(int *)result);
}

static void refuse_deadline(weft_time deadline)
{
    if (deadline != WEFT_NEVER)
        FAIL("the parked thread waits with a deadline, so it wakes with nothing to do");
}

GRADED_TEST(a_parked_thread_sleeps, "3.6", 1,
            "A plain thread waits on its semaphore, once, between weft__park_begin and _end.")
{
    int result = 7;
    wrappers.before_timed_wait = refuse_deadline;
    weft_thread *thread = start_thread(park_thread, &result);
    WAIT_UNTIL(is_prepared);
    check_does_not_poll(weft_thread_id(thread));
    if (is_plain_run()) /* only the thread itself and a debugger may look */
        CHECK_STR_EQ(token.waiter->reason, "the test's wake");
    wake_with(&result);
    CHECK_OK(weft_thread_join(thread));
}

static void wake_before_parking(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_park("nothing"), -EINVAL);
    for (int result = 0; result < 3; result++) {
        token = weft_park_prepare();
        on_other_thread(wake_with, &result);
        weft_yield();
        CHECK_EQ(weft_park(NULL), result);
        CHECK_NULL(token.waiter->reason);
        CHECK_EQ(weft_park("nothing"), -EINVAL);
    }

    /* As the final stage will, to cancel a task. */
    _Atomic uint64_t cancellation = WEFT__CANCELLED;
    token = weft_park_prepare();
    token.waiter->cancellation = &cancellation;
    CHECK_EQ(weft_park("the wake that weft__park_begin sends"), -ECANCELED);
    token.waiter->cancellation = NULL;
}

GRADED_TEST(an_early_wake_is_kept, "3.6", 2,
            "The wait is open from prepare until park returns, and at no other time. Sleep between "
            "weft__park_begin and weft__park_end.")
{
    on_thread_and_in_task(wake_before_parking);
}

static void use_stale_tokens(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_wake((weft_token){0}, 1), -ESTALE);
    weft_park_abandon();
    weft_token abandoned = weft_park_prepare();
    weft_park_abandon();
    CHECK_EQ(weft_wake(abandoned, 1), -ESTALE);
    CHECK_EQ(weft_park("nothing"), -EINVAL);

    weft_token replaced = weft_park_prepare();
    weft_token current = weft_park_prepare();
    CHECK_EQ(weft_wake(abandoned, 1), -ESTALE);
    CHECK_EQ(weft_wake(replaced, 2), -ESTALE);
    CHECK_OK(weft_wake(current, 3));
    CHECK_EQ(weft_wake(current, 4), -ESTALE);
    CHECK_EQ(weft_park("the first wake"), 3);
    CHECK_EQ(weft_wake(current, 5), -ESTALE);
}

GRADED_TEST(a_stale_token_does_nothing, "3.6", 2,
            "A token names one wait, not a waiter, and a token of zeros has no waiter at all.")
{
    on_thread_and_in_task(use_stale_tokens);
}

static atomic_int claims_won;

static void claim_token(void)
{
    claims_won += weft__claim(token);
}

GRADED_TEST(one_of_two_racing_wakers_wins, "3.6", 2,
            "One waker was stopped between reading the ticket and writing it, and another came.")
{
    weft__waiter *waiter = map_pages(sizeof *waiter);
    waiter->prepared = true;
    waiter->ticket = 42;
    token = (weft_token){waiter, 42};
    race_at_first_write(waiter, claim_token, claim_token);
    CHECK_EQ(claims_won, 1);
    unmap_pages(waiter, sizeof *waiter);
}

static pid_t waiting_thread;
static atomic_bool second_wait_open;

/* A waker that has won the first wait and is slow to deliver, and then a prompt one. */
static void deliver_late_then_wake(void *unused)
{
    (void)unused;
    wait_until_asleep(waiting_thread);
    weft__deliver(token.waiter, 1);
    WAIT_UNTIL(second_wait_open);
    wait_until_asleep(waiting_thread);
    CHECK_OK(weft_wake(token, 2));
}

static void abandon_a_won_wait(void *unused)
{
    (void)unused;
    waiting_thread = test_thread_id();
    for (int explicitly = 0; explicitly <= 1; explicitly++) {
        second_wait_open = false;
        token = weft_park_prepare();
        CHECK(weft__claim(token));
        weft_thread *waker = start_thread(deliver_late_then_wake, NULL);
        if (explicitly)
            weft_park_abandon();
        weft_token second = weft_park_prepare();
        token.ticket = second.ticket;
        second_wait_open = true;
        CHECK_EQ(weft_park("the second wake"), 2);
        CHECK_OK(weft_thread_join(waker));
    }
}

GRADED_TEST(a_late_delivery_misses_the_next_wait, "3.6", 1,
            "If you cannot win your own wait, a delivery is on its way. Where will it land?")
{
    on_thread_and_in_task(abandon_a_won_wait);
}

static void try_to_wake(void)
{
    weft_wake(token, 1);
}

static void abandon_as_a_waker_comes(void *unused)
{
    token = weft_park_prepare();
    race_at_first_write(&token.waiter->ticket, weft_park_abandon, try_to_wake);
    token = weft_park_prepare();
    static int result = 2;
    CHECK_OK(weft_go(wake_with, &result));
    CHECK_EQ(weft_park("the second wake"), result);
    count_task(unused);
}

GRADED_TEST(abandoning_races_the_wakers, "3.6", 1,
            "A waker came between your look at the ticket and your write. Win it as a waker would.")
{
    scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, abandon_as_a_waker_comes, NULL));
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(tasks_done, 1);
    weft_scheduler_destroy(scheduler);
}

static void expect_result_stored(void)
{
    CHECK_EQ(token.waiter->result, 7);
}

static bool expect_result_at_tickle(weft__worker *worker)
{
    (void)worker;
    expect_result_stored();
    if (weft__try_lock(&scheduler->lock))
        FAIL("the worker was tickled outside a visit, when the scheduler may have been freed");
    record("t");
    return false;
}

GRADED_TEST(the_result_is_stored_before_the_waiter_can_run, "3.6", 1,
            "Once a waiter is runnable, it may read the result at any moment, or be gone. So may "
            "its scheduler, unless you use weft__post.")
{
    int result = 7;
    token = weft_park_prepare();
    wrappers.before_sem_post = expect_result_stored;
    wake_with(&result);
    wrappers.before_sem_post = NULL;
    CHECK_EQ(weft_park("a wake that has come"), result);

    scheduler = caller_only();
    wrappers.instead_of_tickle = expect_result_at_tickle;
    CHECK_OK(weft_scheduler_submit(scheduler, 0, park_and_expect, &result));
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    on_other_thread(wake_with, &result);
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_STR_EQ(trace, "ptr");
    weft_scheduler_destroy(scheduler);
}

/* Three players stand in a ring, and each wakes the next with the count so far. */
enum {
    PLAYERS = 3,
    LAPS = 100
};
static weft_token tokens[PLAYERS];
static atomic_int players_ready;

static void play(void *seat_pointer)
{
    int seat = *(int *)seat_pointer;
    pid_t thread = test_thread_id();
    tokens[seat] = weft_park_prepare();
    if (++players_ready == PLAYERS)
        CHECK_OK(weft_wake(tokens[0], 0));
    for (int count = seat; count < PLAYERS * LAPS; count += PLAYERS) {
        CHECK_EQ(weft_park("the ball"), count);
        CHECK_EQ(test_thread_id(), thread);
        if (count + PLAYERS < PLAYERS * LAPS)
            tokens[seat] = weft_park_prepare();
        tasks_done++;
        if (count + 1 < PLAYERS * LAPS)
            CHECK_OK(weft_wake(tokens[(seat + 1) % PLAYERS], count + 1));
    }
}

GRADED_TEST(wakes_cross_threads_while_stop_waits, "3.6", 1,
            "A woken task goes to its own worker, which may be asleep. Parked is not drained.")
{
    static int seats[PLAYERS] = {0, 1, 2};
    scheduler = threads_only(2);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, play, &seats[0]));
    CHECK_OK(weft_scheduler_submit(scheduler, 1, play, &seats[1]));
    WAIT_UNTIL(players_ready == 2);
    weft_thread *stopper = begin_stop(scheduler);
    play(&seats[2]);
    CHECK_OK(weft_thread_join(stopper));
    CHECK_EQ(tasks_done, PLAYERS * LAPS);
    weft_scheduler_destroy(scheduler);
}
