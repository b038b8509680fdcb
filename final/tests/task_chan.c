/* Tasks 7.1 and 7.2: channels. The values are small numbers, passed as pointers. */
#include "chan_internal.h"
#include "task_calls.h"

static weft_chan *chan;

static void *as_value(int64_t number)
{
    return (void *)(intptr_t)number; // NOLINT(performance-no-int-to-ptr)
}

static int send_number(int64_t number)
{
    return weft_chan_send(chan, as_value(number));
}

static int send_by(weft_time deadline)
{
    return weft_chan_send_until(chan, as_value(99), deadline);
}

/* The number, or the error. */
static int receive_by(weft_time deadline)
{
    void *value = &chan;
    int error = weft_chan_recv_until(chan, &value, deadline);
    if (error)
        CHECK_PTR_EQ(value, &chan); /* untouched */
    return error ? error : (int)(intptr_t)value;
}

static int receive(void)
{
    return receive_by(WEFT_NEVER);
}

static int discard(int64_t unused)
{
    (void)unused;
    return weft_chan_recv(chan, NULL);
}

/* Calls put or take as weft_select does, when nobody is waiting. */
static int put_or_take(bool put)
{
    weft__wait_node left_over, *partner = &left_over;
    void *value = &chan;
    weft__lock(&weft__core_of(chan)->lock);
    int result =
        put ? weft__chan_put(chan, NULL, &partner) : weft__chan_take(chan, &value, &partner);
    weft__unlock(&weft__core_of(chan)->lock);
    if (partner)
        FAIL("%s returned %d and did not set *partner to NULL", put ? "put" : "take", result);
    if (result && value != &chan)
        FAIL("take failed with %d, but changed *value", result);
    return result;
}

/* ---- Task 7.1 ---- */

TASK_TEST(chan_keeps_values_in_order, "7.1", 3,
          "The ring wraps round, NULL is a value like any other, and what needs no waiting is done "
          "whatever the deadline, and even for a task that has been cancelled.")
{
    CHECK_OK(weft_chan_create(&chan, 3));
    CHECK_OK(send_number(0));
    for (int next = 0; next < 20; next += 2) {
        CHECK_OK(send_number(next + 1));
        CHECK_OK(weft_chan_send_until(chan, as_value(next + 2), 0));
        CHECK_EQ(receive(), next);
        CHECK_EQ(receive_by(0), next + 1);
    }
    CHECK_OK(weft_chan_recv(chan, NULL));
    CHECK_OK(call_when_cancelled(send_number, 6));
    CHECK_EQ(call_when_cancelled(receive_by, WEFT_NEVER), 6);
    CHECK_OK(send_number(1)); /* destroy does not free it */
    weft_chan_destroy(chan);

    int capacity = (int)scaled(70000, 5);
    test_note("the capacity is %d", capacity);
    CHECK_OK(weft_chan_create(&chan, capacity));
    for (int i = 0; i < capacity; i++)
        CHECK_OK(weft_chan_send_until(chan, as_value(i), 0));
    CHECK_EQ(send_by(0), -ETIMEDOUT);
    for (int i = 0; i < capacity; i++)
        CHECK_EQ(receive_by(0), i);
    CHECK_EQ(receive_by(0), -ETIMEDOUT);
    weft_chan_destroy(chan);
}

TASK_TEST(chan_serves_waiters_in_order, "7.1", 4,
          "A waiter's value travels in its node. When a receive makes room in a full ring, whose "
          "value belongs in that room, and when?")
{
    FOR_EACH_KIND (kind) {
        for (int capacity = 0; capacity <= 2; capacity += 2) {
            pending_call *calls[3];
            CHECK_OK(weft_chan_create(&chan, capacity));
            for (int i = 0; i < 3; i++)
                calls[i] = start_waiting(kind, receive_by, WEFT_NEVER);
            for (int i = 0; i < 3; i++)
                CHECK_OK(send_number(i));
            for (int i = 0; i < 3; i++)
                CHECK_EQ(finish_call(calls[i]), i);

            /* The numbers count down, so the last sender's value is NULL. */
            int last = capacity + 2;
            for (int i = 0; i < capacity; i++)
                CHECK_OK(send_number(last - i));
            for (int i = 0; i < 3; i++)
                calls[i] = start_waiting(kind, send_number, 2 - i);
            for (int i = 0; i <= last; i++) {
                CHECK_EQ(receive(), last - i);
                if (i < 3)
                    CHECK_OK(finish_call(calls[i]));
            }
            calls[0] = start_waiting(kind, discard, 0);
            CHECK_OK(send_number(1));
            CHECK_OK(finish_call(calls[0]));
            weft_chan_destroy(chan);
        }
    }
}

TASK_TEST(chan_call_that_gives_up_moves_nothing, "7.1", 3,
          "A node can still be in the list when its wait is over. Only a claim tells you that "
          "somebody is really there, and only the wait's result tells the waiter what happened.")
{
    CHECK_OK(weft_chan_create(&chan, 0));
    check_gives_up(send_by);
    check_gives_up(receive_by);
    check_wake_stands(send_by, receive_by);
    check_wake_stands(receive_by, send_by);
    weft_chan_destroy(chan);

    for (int capacity = 0; capacity <= 1; capacity++) {
        test_note("the capacity is %d, and the first waiter has just been cancelled", capacity);
        CHECK_OK(weft_chan_create(&chan, capacity));
        pending_call *quitter = start_waiting(A_TASK, receive_by, WEFT_NEVER);
        pending_call *stayer = start_waiting(A_TASK, receive_by, WEFT_NEVER);
        cancel_call(quitter);
        CHECK_OK(send_number(1));
        CHECK_EQ(finish_call(quitter), -ECANCELED);
        CHECK_EQ(finish_call(stayer), 1);

        quitter = start_waiting(A_TASK, receive_by, WEFT_NEVER);
        cancel_call(quitter);
        CHECK_EQ(send_by(0), capacity ? 0 : -ETIMEDOUT);
        CHECK_EQ(finish_call(quitter), -ECANCELED);

        quitter = start_waiting(A_TASK, send_number, 2);
        stayer = start_waiting(A_TASK, send_number, 3);
        pending_call *last = start_waiting(A_TASK, send_number, 4);
        cancel_call(quitter);
        cancel_call(last);
        if (capacity)
            CHECK_EQ(receive_by(0), 99);
        CHECK_EQ(receive_by(0), 3);
        CHECK_EQ(receive_by(0), -ETIMEDOUT);
        CHECK_EQ(finish_call(quitter), -ECANCELED);
        CHECK_OK(finish_call(stayer));
        CHECK_EQ(finish_call(last), -ECANCELED);
        weft_chan_destroy(chan);
    }
}

static weft_chan *other_chan;

/* Receives from other_chan, or sends 7 on chan. Gives the number that moved. */
static int select_either(weft_time deadline)
{
    weft_case cases[] = {{.chan = other_chan}, {.chan = chan, .send = true, .value = as_value(7)}};
    int chosen = weft_select(cases, 2, deadline);
    if (chosen < 0)
        return chosen;
    return cases[chosen].result ? cases[chosen].result : (int)(intptr_t)cases[chosen].value;
}

TASK_TEST(chan_works_with_select, "7.1", 3,
          "weft_select calls your put and take with the lock held, and has a node in several lists "
          "at once. Do you set *partner on every path? See given/chan_internal.h.")
{
    CHECK_OK(weft_chan_create(&chan, 1));
    for (int put = 1; put >= 0; put--) {
        CHECK_OK(put_or_take(put));
        CHECK_EQ(put_or_take(put), -EAGAIN);
    }
    weft_chan_destroy(chan);

    CHECK_OK(weft_chan_create(&chan, 0));
    CHECK_OK(weft_chan_create(&other_chan, 1));
    FOR_EACH_KIND (kind) {
        CHECK_EQ(select_either(0), -ETIMEDOUT);
        CHECK_OK(weft_chan_send(other_chan, as_value(1)));
        CHECK_EQ(select_either(0), 1);

        pending_call *call = start_waiting(kind, receive_by, WEFT_NEVER);
        CHECK_EQ(select_either(0), 7);
        CHECK_EQ(finish_call(call), 7);

        call = start_waiting(kind, select_either, WEFT_NEVER);
        CHECK_OK(weft_chan_send(other_chan, as_value(2)));
        CHECK_EQ(receive_by(0), -ETIMEDOUT); /* one case only */
        CHECK_EQ(finish_call(call), 2);

        call = start_waiting(kind, select_either, WEFT_NEVER);
        CHECK_EQ(receive(), 7);
        CHECK_EQ(finish_call(call), 7);
    }
    weft_chan_destroy(chan);
    weft_chan_destroy(other_chan);
}

static int send_two(int64_t number)
{
    CHECK_OK(send_number(number));
    return send_number(number);
}

static int receive_two(weft_time unused)
{
    (void)unused;
    CHECK_GE(receive(), 0);
    return receive();
}

static void *pass_one_through(void *unused)
{
    CHECK_OK(send_number(1));
    CHECK_EQ(receive(), 1);
    return unused;
}

TASK_TEST(chan_loses_no_wake, "7.1", 3,
          "If you let go of the lock between finding that you must wait and joining the list, what "
          "can happen in between?")
{
    CHECK_OK(weft_chan_create(&chan, 1));
    for (pause_point at = BEFORE_A_CONTENDED_LOCK; at <= AFTER_A_CONTENDED_LOCK; at++) {
        check_no_wake_is_lost(at, receive_by, send_two);
        CHECK_OK(send_number(1));
        check_no_wake_is_lost(at, send_by, receive_two);
        CHECK_EQ(receive(), 99);
    }

    test_note("weft_maybe_yield always yields, so it may not be called with the lock held");
    slice_is_over = true;
    weft_task *other;
    CHECK_OK(weft_spawn(&other, pass_one_through, NULL, NULL));
    pass_one_through(NULL);
    CHECK_OK(weft_join(other, NULL));
    weft_chan_destroy(chan);
}

enum {
    SENDERS = 4,
    MOST_EACH = 1000
};
static atomic_int times_received[SENDERS * MOST_EACH];

/* Half of the calls have a deadline that has passed, so that timeouts race with partners. */
static int send_or_receive_many(int64_t member)
{
    int latest[SENDERS] = {0};
    for (int i = 0; i < (int)scaled(MOST_EACH, 20); i++) {
        weft_time deadline = i % 2 ? 0 : WEFT_NEVER;
        if (member < SENDERS) {
            int64_t number = member * MOST_EACH + i;
            if (weft_chan_send_until(chan, as_value(number), deadline) == -ETIMEDOUT)
                CHECK_OK(send_number(number));
            continue;
        }
        int number = receive_by(deadline);
        if (number == -ETIMEDOUT)
            number = receive();
        CHECK(number >= 0 && number < SENDERS * MOST_EACH);
        CHECK_GE(number, latest[number / MOST_EACH]);
        latest[number / MOST_EACH] = number;
        times_received[number]++;
    }
    return 0;
}

GRADED_TEST(chan_delivers_each_value_once_in_a_crowd, "7.1", 3,
            "Tasks on three workers and plain threads share one channel. Is every field touched "
            "only under the lock, and a node only before its delivery?")
{
    for (int round = 1; round <= 2; round++) {
        CHECK_OK(weft_chan_create(&chan, round == 1 ? 0 : 3));
        run_crowd(2 * SENDERS, send_or_receive_many);
        for (size_t i = 0; i < sizeof times_received / sizeof *times_received; i++)
            CHECK_EQ(times_received[i], i % MOST_EACH < scaled(MOST_EACH, 20) ? round : 0);
        weft_chan_destroy(chan);
    }
}

static int receive_and_destroy(int64_t expected)
{
    CHECK_EQ(receive(), expected);
    weft_chan_destroy(chan);
    return 0;
}

static int send_and_destroy(int64_t number)
{
    int result = send_number(number);
    weft_chan_destroy(chan);
    return result;
}

TASK_TEST(chan_may_be_destroyed_right_after_the_wake, "7.1", 3,
          "Once a waiter has been woken, the channel may be gone. What does either side still "
          "touch after that?")
{
    CHECK_OK(weft_chan_create(&chan, 0));
    check_destroy_after_wake(receive_and_destroy, send_number);
    CHECK_OK(weft_chan_create(&chan, 0));
    check_destroy_after_wake(send_and_destroy, discard);

    CHECK_OK(weft_chan_create(&chan, 0));
    pending_call *sender = start_waiting(A_TASK, send_number, 5);
    receive_and_destroy(5);
    CHECK_OK(finish_call(sender));

    CHECK_OK(weft_chan_create(&chan, 0));
    pending_call *receiver = start_waiting(A_TASK, receive_by, WEFT_NEVER);
    CHECK_OK(send_and_destroy(6));
    CHECK_EQ(finish_call(receiver), 6);
}

static int create_chan(void)
{
    return weft_chan_create(&chan, 4);
}

static void destroy_under_a_receiver(void *unused)
{
    (void)unused;
    start_waiting(A_TASK, receive_by, WEFT_NEVER);
    weft_chan_destroy(chan);
}

static void destroy_under_a_sender(void *unused)
{
    (void)unused;
    start_waiting(A_TASK, send_number, 1);
    weft_chan_destroy(chan);
}

GRADED_TEST(chan_create_and_destroy_fail_clearly, "7.1", 2,
            "capacity * sizeof(void *) can wrap round to a small number, and so can adding to it. "
            "Destroy has two lists to check.")
{
    check_create_without_memory(create_chan);
    weft_chan_destroy(chan);
    weft_chan_destroy(NULL);
    CHECK_EQ(weft_chan_create(&chan, SIZE_MAX / sizeof(void *) + 2), -ENOMEM);
    /* Only in the plain run: the checkers object to an honest request for so much. */
    for (size_t less = 0; less < scaled(32, 0); less++) {
        CHECK_EQ(weft_chan_create(&chan, SIZE_MAX / sizeof(void *) - less), -ENOMEM);
        CHECK_EQ(weft_chan_create(&chan, SIZE_MAX - less), -ENOMEM);
    }
    CHECK_OK(weft_chan_create(&chan, 0));
    check_destroy_aborts(destroy_under_a_receiver, "channel");
    check_destroy_aborts(destroy_under_a_sender, "channel");
    weft_chan_destroy(chan);
}

/* ---- Task 7.2 ---- */

static void check_try_on_a_ring(void)
{
    void *value = &chan;
    CHECK_OK(weft_chan_create(&chan, 2));
    CHECK_EQ(weft_chan_try_recv(chan, &value), -EAGAIN);
    CHECK_PTR_EQ(value, &chan);
    CHECK_OK(weft_chan_try_send(chan, as_value(1)));
    CHECK_OK(weft_chan_try_send(chan, as_value(2)));
    CHECK_EQ(weft_chan_try_send(chan, as_value(3)), -EAGAIN);
    CHECK_OK(weft_chan_try_recv(chan, NULL));
    CHECK_OK(weft_chan_try_recv(chan, &value));
    CHECK_PTR_EQ(value, as_value(2));
    weft_chan_destroy(chan);
}

static int try_send(int64_t number)
{
    return weft_chan_try_send(chan, as_value(number));
}

static int try_receive(int64_t unused)
{
    (void)unused;
    void *value;
    int error = weft_chan_try_recv(chan, &value);
    return error ? error : (int)(intptr_t)value;
}

static void check_try_meets_a_waiter_without_switching(void)
{
    CHECK_OK(weft_chan_create(&chan, 0));
    pending_call *call = start_waiting(A_TASK, receive_by, WEFT_NEVER);
    bool switched = false;
    CHECK_OK(weft_go(set_flag, &switched));
    CHECK_EQ(try_receive(0), -EAGAIN);
    CHECK_OK(try_send(1));
    CHECK_EQ(try_send(2), -EAGAIN);
    CHECK(!switched);
    CHECK_EQ(finish_call(call), 1);

    call = start_waiting(A_TASK, send_number, 3);
    switched = false;
    CHECK_OK(weft_go(set_flag, &switched));
    CHECK_EQ(try_receive(0), 3);
    CHECK(!switched);
    CHECK_OK(finish_call(call));
    weft_chan_destroy(chan);
}

TASK_TEST(
    chan_try_never_waits, "7.2", 4,
    "Only a full or empty channel gives -EAGAIN, with the lock released and *value untouched. "
    "A try that finds a partner must wake it. A wait with a deadline of 0 is no try: it "
    "parks, and other tasks run. So they may in weft_maybe_yield.")
{
    slice_is_over = true;
    check_try_on_a_ring();
    check_try_meets_a_waiter_without_switching();
    slice_is_over = false;

    CHECK_OK(weft_chan_create(&chan, 1));
    CHECK_EQ(call_when_cancelled(try_receive, 0), -EAGAIN);
    CHECK_EQ(wake_a_joiner(receive_by, try_send), 0);
    CHECK_OK(call_when_cancelled(try_send, 1));
    CHECK_EQ(call_when_cancelled(try_send, 2), -EAGAIN);
    CHECK_OK(wake_a_joiner(send_by, try_receive));
    CHECK_EQ(try_receive(0), 99);
    weft_chan_destroy(chan);
}

TASK_TEST(chan_closed_gives_up_its_values_first, "7.2", 3,
          "Closing stops senders at once, room or no room, but receivers only when the ring is "
          "empty. Those tests belong in put and take, where weft_select sees them too.")
{
    CHECK_OK(weft_chan_create(&chan, 3));
    for (int i = 0; i < 3; i++)
        CHECK_OK(send_number(i));
    pending_call *too_late = start_waiting(A_TASK, send_number, 3);
    CHECK_OK(weft_chan_close(chan));
    CHECK_EQ(weft_chan_close(chan), -EPIPE);
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(send_number(5), -EPIPE);
        CHECK_EQ(try_send(5), -EPIPE);
        CHECK_EQ(select_either(WEFT_NEVER), -EPIPE);
        CHECK_EQ(i % 2 ? try_receive(0) : receive_by(0), i);
    }
    CHECK_EQ(finish_call(too_late), -EPIPE);
    CHECK_EQ(receive_by(0), -EPIPE);
    CHECK_EQ(receive(), -EPIPE);
    CHECK_EQ(weft_chan_try_recv(chan, NULL), -EPIPE);
    CHECK_EQ(put_or_take(true), -EPIPE);
    CHECK_EQ(put_or_take(false), -EPIPE);
    weft_case closed = {.chan = chan};
    CHECK_EQ(weft_select(&closed, 1, 0), 0);
    CHECK_EQ(closed.result, -EPIPE);
    weft_chan_destroy(chan);
}

static int close_chan(int64_t unused)
{
    (void)unused;
    return weft_chan_close(chan);
}

static int close_and_destroy(int64_t unused)
{
    int result = close_chan(unused);
    weft_chan_destroy(chan);
    return result;
}

TASK_TEST(chan_close_ends_every_wait, "7.2", 3,
          "There are two lists, and each may hold many. The test destroys the channel before the "
          "woken tasks run. A wait that a partner has won is over, whatever happens next.")
{
    const operation waits[] = {receive_by, send_by};
    for (int side = 0; side < 2; side++) {
        CHECK_OK(weft_chan_create(&chan, 0));
        check_wakes_all(waits[side], close_and_destroy, -EPIPE);

        test_note("a waiter has been cancelled, but has not left its list yet");
        CHECK_OK(weft_chan_create(&chan, 0));
        pending_call *quitter = start_waiting(A_TASK, waits[side], WEFT_NEVER);
        cancel_call(quitter);
        CHECK_OK(close_and_destroy(0));
        CHECK_EQ(finish_call(quitter), -ECANCELED);

        test_note("a waiter's value has moved, and the channel is closed before the waiter runs");
        CHECK_OK(weft_chan_create(&chan, 0));
        pending_call *winner = start_waiting(A_TASK, waits[side], WEFT_NEVER);
        CHECK_EQ(side ? try_receive(0) : try_send(99), side ? 99 : 0);
        CHECK_OK(close_chan(0));
        CHECK_EQ(finish_call(winner), side ? 0 : 99);
        weft_chan_destroy(chan);
    }

    test_note("a select is waiting to send");
    CHECK_OK(weft_chan_create(&chan, 0));
    pending_call *selector = start_waiting(A_TASK, select_either, WEFT_NEVER);
    CHECK_OK(close_chan(0));
    CHECK_EQ(finish_call(selector), -EPIPE);
    weft_chan_destroy(chan);
}

static int see_the_end_and_destroy(int64_t unused)
{
    (void)unused;
    return receive_and_destroy(-EPIPE);
}

static void check_close_is_one_step(operation wait)
{
    CHECK_OK(weft_chan_create(&chan, 0));
    pending_call *waiter = start_waiting(A_TASK, wait, WEFT_NEVER);
    pending_call *closer = start_contending(AFTER_A_CONTENDED_LOCK, wait, close_chan);
    test_note("a close has just released the lock; if the channel is closed, it is destroyed");
    weft_chan *doomed = close_chan(0) == -EPIPE ? chan : NULL;
    weft_chan_destroy(doomed);
    resume_call(closer);
    finish_call(closer);
    CHECK_EQ(finish_call(waiter), -EPIPE);
    if (!doomed)
        weft_chan_destroy(chan);
}

TASK_TEST(chan_close_races_with_other_calls, "7.2", 2,
          "Close needs one hold of the lock for all that it does: a receiver may be about to join "
          "the list, or "
          "may destroy the channel the moment that it is woken. Of two closes, only one gives 0.")
{
    CHECK_OK(weft_chan_create(&chan, 0));
    CHECK_EQ(wake_a_joiner(receive_by, close_chan), -EPIPE);
    weft_chan_destroy(chan);

    for (pause_point at = BEFORE_A_CONTENDED_LOCK; at <= AFTER_A_CONTENDED_LOCK; at++) {
        CHECK_OK(weft_chan_create(&chan, 0));
        check_one_of_two_fails(at, receive_by, close_chan, -EPIPE);
        weft_chan_destroy(chan);

        for (int sending = 0; sending < 2; sending++) {
            CHECK_OK(weft_chan_create(&chan, 0));
            operation wait = sending ? send_by : receive_by;
            pending_call *call = start_contending(at, wait, sending ? send_number : discard);
            CHECK_OK(close_chan(0));
            resume_call(call);
            CHECK_EQ(finish_call(call), -EPIPE);
            weft_chan_destroy(chan);
        }
    }

    check_close_is_one_step(receive_by);
    check_close_is_one_step(send_by);

    CHECK_OK(weft_chan_create(&chan, 0));
    check_destroy_after_wake(see_the_end_and_destroy, close_chan);
}
