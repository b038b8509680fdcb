/* weft_select, semaphores and weft_listen. */
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>

#include "given_support.h"

TEST_ON(1, select_does_exactly_one_ready_case)
{
    weft_chan *a = chan_of(1), *b = chan_of(1);
    weft_case cases[] = {{.chan = NULL}, {.chan = a}, {.chan = b, .send = true, .value = boxed(8)}};
    CHECK_EQ(weft_select(cases, 3, 0), 2);
    CHECK_EQ(weft_select(cases, 3, 0), -ETIMEDOUT);
    weft_time deadline = weft_after(BRIEFLY);
    CHECK_EQ(weft_select(cases, 3, deadline), -ETIMEDOUT);
    CHECK_GE(weft_now(), deadline);
    CHECK_EQ(weft_select(NULL, 0, 1), -ETIMEDOUT);
    CHECK_EQ(weft_select(cases, (size_t)INT_MAX + 1, 0), -EINVAL);

    CHECK_OK(weft_chan_send(a, boxed(9)));
    weft_park_prepare();
    CHECK_EQ(weft_select(cases, 3, WEFT_NEVER), 1);
    CHECK_PTR_EQ(cases[1].value, boxed(9));
    CHECK_OK(cases[1].result);
    CHECK_OK(weft_chan_close(b));
    CHECK_EQ(weft_select(cases, 3, WEFT_NEVER), 2);
    CHECK_EQ(cases[2].result, -EPIPE);
    CHECK_PTR_EQ(receive_from(b), boxed(8));
    weft_chan_destroy(a);
    weft_chan_destroy(b);
}

static weft_chan *pair[2];

/* Gives 100 times the index, plus the value or the error. */
TASK(receive_first_or_send_second)
{
    weft_case cases[] = {
        {.chan = pair[0]}, {.chan = pair[1], .send = true, .value = boxed(4)}, {0}};
    int index = weft_select(cases, 3, WEFT_NEVER);
    CHECK_GE(index, 0);
    return boxed(100 * index +
                 (cases[index].result ? cases[index].result : (intptr_t)cases[index].value));
}

TEST_ON(1, a_waiting_select_is_won_once_and_leaves_the_other_lists)
{
    pair[0] = chan_of(0);
    pair[1] = chan_of(0);
    weft_task *task = parked(SPAWN(receive_first_or_send_second, NULL));
    CHECK_OK(weft_chan_try_send(pair[0], boxed(3)));
    CHECK_EQ(weft_chan_try_recv(pair[1], NULL), -EAGAIN);
    CHECK_EQ(joined(task), 3);

    task = parked(SPAWN(receive_first_or_send_second, NULL, .shared_stack = true));
    joined(SPAWN(give_back, NULL, .shared_stack = true));
    CHECK_PTR_EQ(receive_from(pair[1]), boxed(4));
    CHECK_EQ(joined(task), 104);

    task = parked(SPAWN(receive_first_or_send_second, NULL));
    CHECK_OK(weft_chan_close(pair[0]));
    CHECK_EQ(joined(task), -EPIPE);
    weft_chan_destroy(pair[0]);
    weft_chan_destroy(pair[1]);
}

TEST(select_favours_no_case_for_its_position)
{
    weft_chan *closed = chan_of(0);
    CHECK_OK(weft_chan_close(closed));
    weft_case cases[20] = {{.chan = closed}, {.chan = closed}};
    int chosen[2] = {0};
    for (int i = 0; i < 1000; i++)
        chosen[weft_select(cases, 20, 0)]++;
    CHECK_GT(chosen[0], 400);
    CHECK_GT(chosen[1], 400);
    weft_chan_destroy(closed);
}

TEST_ON(1, a_select_without_memory_does_nothing)
{
    weft_chan *chan = chan_of(0);
    weft_case cases[9] = {{.chan = chan}, {.chan = chan, .send = true}};
    int result;
    unsigned nth = 0;
    do {
        fault_alloc(++nth);
        result = weft_select(cases, 9, 1);
        CHECK_EQ(result, fault_clear() ? -ENOMEM : -ETIMEDOUT);
    } while (result == -ENOMEM);
    CHECK_GT(nth, 2);
    weft_chan_destroy(chan);
}

static atomic_long balance;

/* Senders and receivers name the channels in opposite orders. */
TASK(trade)
{
    bool send = arg;
    for (intptr_t i = 1; i <= (intptr_t)scaled(3000, 200); i++) {
        weft_case cases[] = {{pair[send], send, boxed(i), 0}, {pair[!send], send, boxed(i), 0}};
        int index;
        while ((index = weft_select(cases, 2, i % 3 ? WEFT_NEVER : weft_after(1000))) < 0)
            CHECK_EQ(index, -ETIMEDOUT);
        balance += send ? i : -(intptr_t)cases[index].value;
    }
    return NULL;
}

static void trade_on_thread(void *send)
{
    trade(send);
}

TEST_ON(2, selects_on_workers_and_threads_lose_no_value)
{
    pair[0] = chan_of(0);
    pair[1] = chan_of(2);
    weft_thread *threads[2];
    weft_task *tasks[4];
    for (int i = 0; i < 2; i++)
        CHECK_OK(weft_thread_create(&threads[i], trade_on_thread, boxed(i), NULL));
    for (unsigned i = 0; i < 4; i++)
        tasks[i] = SPAWN(trade, boxed(i / 2), .pinned = true, .worker = i % 2);
    for (int i = 0; i < 4; i++)
        joined(tasks[i]);
    for (int i = 0; i < 2; i++)
        CHECK_OK(weft_thread_join(threads[i]));
    CHECK_EQ(balance, 0);
    weft_chan_destroy(pair[0]);
    weft_chan_destroy(pair[1]);
}

/* ---- Semaphores. ---- */

static weft_semaphore *units;

TEST(a_semaphore_counts_and_reports_its_limits)
{
    fault_alloc(1);
    CHECK_EQ(weft_semaphore_create(&units, 1), -ENOMEM);
    CHECK_OK(weft_semaphore_create(&units, 2));
    CHECK_OK(weft_semaphore_try_acquire(units));
    CHECK_OK(weft_semaphore_acquire_until(units, 0));
    CHECK_EQ(weft_semaphore_try_acquire(units), -EAGAIN);
    CHECK_EQ(weft_semaphore_acquire_until(units, weft_after(BRIEFLY)), -ETIMEDOUT);
    CHECK_OK(weft_semaphore_release(units));
    CHECK_OK(weft_semaphore_acquire(units));
    weft_semaphore_destroy(units);
    CHECK_OK(weft_semaphore_create(&units, SIZE_MAX));
    CHECK_EQ(weft_semaphore_release(units), -EOVERFLOW);
    weft_semaphore_destroy(units);
    weft_semaphore_destroy(NULL);
}

TASK(acquire_unit)
{
    return boxed(weft_semaphore_acquire(units));
}

TEST_ON(1, a_semaphore_serves_the_longest_waiter_that_still_waits)
{
    CHECK_OK(weft_semaphore_create(&units, 0));
    weft_task *tasks[3];
    for (int i = 0; i < 3; i++)
        tasks[i] = parked(SPAWN(acquire_unit, NULL));
    weft_cancel(tasks[0]);
    CHECK_OK(weft_semaphore_release(units));
    CHECK_EQ(weft_semaphore_try_acquire(units), -EAGAIN);
    CHECK_EQ(joined(tasks[0]), -ECANCELED);
    CHECK_OK(joined(tasks[1]));
    cancel_and_join(parked(tasks[2]));
    weft_semaphore_destroy(units);
}

TASK(share_two_units)
{
    static atomic_int inside;
    for (size_t i = 0; i < scaled(2000, 100); i++) {
        while (weft_semaphore_acquire_until(units, i % 2 ? WEFT_NEVER : weft_after(1000)))
            continue;
        CHECK_LE(++inside, 2);
        weft_yield();
        inside--;
        CHECK_OK(weft_semaphore_release(units));
    }
    return NULL;
}

TEST(a_semaphore_keeps_its_count_across_workers_and_a_thread)
{
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &(weft_scheduler_options){.workers = 2}));
    CHECK_OK(weft_semaphore_create(&units, 2));
    for (int i = 0; i < 6; i++)
        weft_detach(SPAWN(share_two_units, NULL, .scheduler = scheduler));
    share_two_units(NULL);
    weft_scheduler_destroy(scheduler);
    for (int i = 0; i < 3; i++)
        CHECK_EQ(weft_semaphore_try_acquire(units), i < 2 ? 0 : -EAGAIN);
    weft_semaphore_destroy(units);
}

static void destroy_under_a_waiter(void *unused)
{
    (void)unused;
    CHECK_OK(weft_semaphore_create(&units, 0));
    parked(SPAWN(acquire_unit, NULL));
    weft_semaphore_destroy(units);
}

static void run_destroy_under_a_waiter(void *unused)
{
    weft_run(1, destroy_under_a_waiter, unused);
}

TEST(destroying_a_semaphore_under_a_waiter_aborts)
{
    struct child_result child;
    run_in_child(&child, run_destroy_under_a_waiter, NULL);
    CHECK_EQ(child.signal, SIGABRT);
    CHECK_CONTAINS(child.output, "cannot destroy a semaphore that somebody is waiting on");
}

TEST(listen_binds_to_loopback_and_reports_errors)
{
    uint16_t port = 0;
    CHECK_EQ(weft_listen("localhost", &port), -EINVAL);
    int fd = weft_listen(NULL, &port);
    struct sockaddr_in bound = {0};
    CHECK_OK(getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}));
    CHECK_EQ(ntohl(bound.sin_addr.s_addr), INADDR_LOOPBACK);
    CHECK_EQ(ntohs(bound.sin_port), port);
    CHECK_EQ(weft_listen("127.0.0.1", &port), -EADDRINUSE);
    close(fd);

    port = 0;
    fd = weft_listen("::1", &port);
    if (fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL)
        return;
    CHECK_NE(port, 0);
    CHECK_OK(close(fd));
}
