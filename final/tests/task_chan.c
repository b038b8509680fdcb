/* Tasks 7.1 and 7.2: channels. The values are small numbers, passed as pointers. */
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

/* ---- Task 7.1 ---- */

TASK_TEST(chan_keeps_values_in_order, "7.1", 3,
          "The ring wraps round, NULL is a value like any other, and what needs no waiting is done "
          "whatever the deadline.")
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
    CHECK_OK(send_number(1)); /* destroy does not free it */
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
                CHECK_OK(send_number(10 + i));
            for (int i = 0; i < 3; i++)
                CHECK_EQ(finish_call(calls[i]), 10 + i);

            for (int i = 0; i < capacity; i++)
                CHECK_OK(send_number(i));
            for (int i = 0; i < 3; i++)
                calls[i] = start_waiting(kind, send_number, capacity + i);
            for (int i = 0; i < capacity + 3; i++) {
                CHECK_EQ(receive(), i);
                if (i < 3)
                    CHECK_OK(finish_call(calls[i]));
            }
            weft_chan_destroy(chan);
        }
    }
}

TASK_TEST(chan_call_that_gives_up_moves_nothing, "7.1", 3,
          "A node can still be in the list when its wait is over. Only a claim tells you that "
          "somebody is really there.")
{
    CHECK_OK(weft_chan_create(&chan, 0));
    check_times_out(send_by);
    check_times_out(receive_by);

    pending_call *quitter = start_waiting(A_TASK, receive_by, WEFT_NEVER);
    pending_call *stayer = start_waiting(A_TASK, receive_by, WEFT_NEVER);
    cancel_call(quitter);
    CHECK_OK(send_number(1));
    CHECK_EQ(finish_call(quitter), -ECANCELED);
    CHECK_EQ(finish_call(stayer), 1);

    quitter = start_waiting(A_TASK, send_number, 2);
    cancel_call(quitter);
    CHECK_EQ(receive_by(0), -ETIMEDOUT);
    CHECK_EQ(finish_call(quitter), -ECANCELED);
    weft_chan_destroy(chan);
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
    for (int i = 0; i < (int)scaled(MOST_EACH, 40); i++) {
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
            CHECK_EQ(times_received[i], i % MOST_EACH < scaled(MOST_EACH, 40) ? round : 0);
        weft_chan_destroy(chan);
    }
}

static int receive_and_destroy(int64_t expected)
{
    CHECK_EQ(receive(), expected);
    weft_chan_destroy(chan);
    return 0;
}

TASK_TEST(chan_may_be_destroyed_right_after_the_wake, "7.1", 3,
          "Once a waiter has been woken, the channel may be gone. What does either side still "
          "touch after that?")
{
    CHECK_OK(weft_chan_create(&chan, 0));
    check_destroy_after_wake(receive_and_destroy, send_number);

    CHECK_OK(weft_chan_create(&chan, 0));
    pending_call *sender = start_waiting(A_TASK, send_number, 5);
    receive_and_destroy(5);
    CHECK_OK(finish_call(sender));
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
            "capacity * sizeof(void *) can wrap round to a small number. Destroy has two lists to "
            "check.")
{
    check_create_without_memory(create_chan);
    weft_chan_destroy(chan);
    weft_chan_destroy(NULL);
    CHECK_EQ(weft_chan_create(&chan, SIZE_MAX / sizeof(void *) + 2), -ENOMEM);
    CHECK_OK(weft_chan_create(&chan, 0));
    check_destroy_aborts(destroy_under_a_receiver, "channel");
    check_destroy_aborts(destroy_under_a_sender, "channel");
    weft_chan_destroy(chan);
}

/* ---- Task 7.2 ---- */

TASK_TEST(chan_try_never_waits, "7.2", 2,
          "A full or empty channel gives -EAGAIN, with the lock released and *value untouched.")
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

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

TASK_TEST(chan_try_meets_a_waiter_without_switching, "7.2", 2,
          "A try that finds a partner must wake it. A wait with a deadline of 0 is no try: it "
          "parks, and other tasks run.")
{
    CHECK_OK(weft_chan_create(&chan, 0));
    pending_call *call = start_waiting(A_TASK, receive_by, WEFT_NEVER);
    bool switched = false;
    CHECK_OK(weft_go(set_flag, &switched));
    CHECK_EQ(weft_chan_try_recv(chan, NULL), -EAGAIN);
    CHECK_OK(weft_chan_try_send(chan, as_value(1)));
    CHECK_EQ(weft_chan_try_send(chan, as_value(2)), -EAGAIN);
    CHECK(!switched);
    CHECK_EQ(finish_call(call), 1);

    call = start_waiting(A_TASK, send_number, 3);
    void *value;
    CHECK_OK(weft_chan_try_recv(chan, &value));
    CHECK_PTR_EQ(value, as_value(3));
    CHECK_OK(finish_call(call));
    weft_chan_destroy(chan);
}

TASK_TEST(chan_closed_gives_up_its_values_first, "7.2", 3,
          "Closing stops senders at once, room or no room, but receivers only when the ring is "
          "empty. Those tests belong in put and take, where weft_select sees them too.")
{
    CHECK_OK(weft_chan_create(&chan, 3));
    CHECK_OK(send_two(4));
    CHECK_OK(weft_chan_close(chan));
    CHECK_EQ(weft_chan_close(chan), -EPIPE);
    CHECK_EQ(send_number(5), -EPIPE);
    CHECK_EQ(weft_chan_try_send(chan, NULL), -EPIPE);
    CHECK_EQ(select_either(WEFT_NEVER), -EPIPE);
    CHECK_EQ(receive_two(0), 4);
    CHECK_EQ(receive(), -EPIPE);
    CHECK_EQ(weft_chan_try_recv(chan, NULL), -EPIPE);
    weft_case closed = {.chan = chan};
    CHECK_EQ(weft_select(&closed, 1, 0), 0);
    CHECK_EQ(closed.result, -EPIPE);
    weft_chan_destroy(chan);
}

TASK_TEST(chan_close_ends_every_wait, "7.2", 3,
          "There are two lists, and each may hold many. The test destroys the channel before the "
          "woken tasks run.")
{
    const operation waits[] = {receive_by, send_by};
    for (int side = 0; side < 2; side++) {
        pending_call *calls[CALLER_KINDS];
        CHECK_OK(weft_chan_create(&chan, 0));
        FOR_EACH_KIND (kind)
            calls[kind] = start_waiting(kind, waits[side], WEFT_NEVER);
        CHECK_OK(weft_chan_close(chan));
        weft_chan_destroy(chan);
        FOR_EACH_KIND (kind)
            CHECK_EQ(finish_call(calls[kind]), -EPIPE);
    }
}

static int close_chan(int64_t unused)
{
    (void)unused;
    return weft_chan_close(chan);
}

static int see_the_end_and_destroy(int64_t unused)
{
    (void)unused;
    return receive_and_destroy(-EPIPE);
}

TASK_TEST(chan_close_races_with_a_receiver, "7.2", 2,
          "Close needs the lock for all that it does: a receiver may be about to join the list, or "
          "may destroy the channel the moment that it is woken.")
{
    CHECK_OK(weft_chan_create(&chan, 0));
    pending_call *receiver = start_paused(BEFORE_JOINING_A_LIST, receive_by, WEFT_NEVER);
    pending_call *closer = start_call(A_THREAD, close_chan, 0);
    resume_call(receiver);
    CHECK_OK(finish_call(closer));
    CHECK_EQ(finish_call(receiver), -EPIPE);
    weft_chan_destroy(chan);

    CHECK_OK(weft_chan_create(&chan, 0));
    check_destroy_after_wake(see_the_end_and_destroy, close_chan);
}
