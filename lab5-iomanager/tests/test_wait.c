// Task 5.4: parking a task until a descriptor is ready.
#include "io_support.h"

static watch reader = {.event = WEFT_READ}, writer = {.event = WEFT_WRITE};
static atomic_bool done;

GRADED_TEST(each_direction_wakes_only_its_own_waiters, "5.4", 3,
            "Look at which events came. WEFT_DRAINED is a flag beside the direction.")
{
    open_pair();
    fill_buffer();
    weft_scheduler *scheduler = scheduler_here();
    watch second_reader = {.event = WEFT_READ | WEFT_DRAINED};
    begin_here(scheduler, wait_as_task, &reader);
    begin_here(scheduler, wait_as_task, &writer);
    send_byte();
    while (!reader.ends)
        CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_EQ(writer.ends, 0);

    receive_byte();
    begin_here(scheduler, wait_as_task, &second_reader);
    drain_buffer();
    while (!writer.ends)
        CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_EQ(second_reader.ends, 0);
    send_byte();
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, 0);
    CHECK_ENDED(writer, 0);
    CHECK_ENDED(second_reader, 0);
    close_pair();
}

GRADED_TEST(error_or_hang_up_wakes_both_directions, "5.4", 2,
            "A pipe whose other end closes reports EPOLLHUP or EPOLLERR, and nothing else.")
{
    const uint32_t events[] = {EPOLLERR, EPOLLHUP};
    open_pair();
    fill_buffer();
    weft_scheduler *scheduler = scheduler_here();
    for (size_t i = 0; i < 2; i++) {
        reader.ends = writer.ends = 0;
        begin_here(scheduler, wait_as_task, &reader);
        begin_here(scheduler, wait_as_task, &writer);
        weft__fd_ref ref = ref_to(ours);
        weft__io_ready(&ref, events[i]);
        CHECK_OK(weft_scheduler_run_ready(scheduler));
        CHECK_ENDED(reader, 0);
        CHECK_ENDED(writer, 0);
    }
    weft_scheduler_destroy(scheduler);
    close_pair();
}

static void time_out_then_succeed(void *unused)
{
    (void)unused;
    weft_time deadline = weft_after(1500000);
    CHECK_EQ(weft_io_wait(ours, WEFT_READ, deadline), -ETIMEDOUT);
    CHECK_GE(weft_now(), deadline);
    send_byte();
    for (int round = 0; round < 3; round++) // the byte stays unread
        CHECK_OK(weft_io_wait(ours, WEFT_READ, weft_after(HOUR)));
}

GRADED_TEST(wait_ends_at_its_deadline, "5.4", 2,
            "However a wait ends, it must stop being counted, or the scheduler never stops.")
{
    open_pair();
    run_task(time_out_then_succeed, NULL);
    close_pair();
}

GRADED_TEST(waiters_on_two_workers_all_wake, "5.4", 3,
            "Each worker has its own epoll set, but all share the descriptor's wait lists.")
{
    open_pair();
    fill_buffer();
    weft_scheduler *scheduler = scheduler_apart(2);
    watch readers[4] = {0};
    for (int i = 0; i < 4; i++) {
        readers[i].event = WEFT_READ | WEFT_DRAINED;
        begin_apart(scheduler, i % 2, wait_as_task, &readers[i]);
    }
    begin_apart(scheduler, 1, wait_as_task, &writer);
    check_does_not_poll(writer.thread);
    weft_thread *stopper = begin_to_stop(scheduler);
    send_byte();
    test_note("one byte has come, which should wake all four readers");
    WAIT_UNTIL(readers[0].ends && readers[1].ends && readers[2].ends && readers[3].ends);
    drain_buffer();
    CHECK_OK(weft_thread_join(stopper));
    weft_scheduler_destroy(scheduler);
    for (int i = 0; i < 4; i++)
        CHECK_ENDED(readers[i], 0);
    CHECK_ENDED(writer, 0);
    close_pair();
}

static void send_and_stay_busy(void *unused)
{
    (void)unused;
    send_byte();
    yield_until_flag(&done);
}

static void wait_beside_a_busy_task(void *unused)
{
    (void)unused;
    CHECK_OK(weft_go(send_and_stay_busy, NULL));
    CHECK_OK(weft_io_wait(ours, WEFT_READ, WEFT_NEVER));
    done = true;
}

GRADED_TEST(event_comes_beside_a_task_that_only_yields, "5.4", 2,
            "A busy worker asks epoll only while its driver counts at least one wait.")
{
    open_pair();
    run_task(wait_beside_a_busy_task, NULL);
    close_pair();
}

static void make_bad_waits(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_io_wait(ours, WEFT_READ | WEFT_WRITE, WEFT_NEVER), -EINVAL);
    CHECK_EQ(weft_io_wait(ours, WEFT_DRAINED, WEFT_NEVER), -EINVAL);
    CHECK_EQ(weft_io_wait(-1, WEFT_READ, WEFT_NEVER), -EBADF);
    int file = open_plain_file();
    for (int round = 0; round < 2; round++) { // the second needs the lock again
        CHECK_EQ(weft_io_wait(closed_number(), WEFT_READ, WEFT_NEVER), -EBADF);
        CHECK_EQ(weft_io_wait(file, WEFT_READ, WEFT_NEVER), -EPERM);
    }
    close(file);
}

GRADED_TEST(bad_wait_fails_at_once, "5.4", 2,
            "On each early return: is the lock released, and is no wait left counted?")
{
    open_pair();
    CHECK_EQ(weft_io_wait(ours, WEFT_READ, WEFT_NEVER), -ENOTSUP);
    run_task(make_bad_waits, NULL);
    close_pair();
}

GRADED_TEST(generations_do_not_mix, "5.4", 2,
            "Check the generation when an event comes, and again when the woken task runs.")
{
    open_pair();
    weft_scheduler *scheduler = scheduler_here();
    weft__fd_ref old = ref_to(ours);
    raise_generation(ours);
    begin_here(scheduler, wait_as_task, &reader);
    weft__io_ready(&old, EPOLLIN);
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_EQ(reader.ends, 0);

    weft__fd_ref current = ref_to(ours);
    weft__io_ready(&current, EPOLLIN);
    raise_generation(ours);
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, -EBADF);
    close_pair();
}

static void report_readable(void *unused)
{
    (void)unused;
    weft__fd_ref ref = ref_to(ours);
    weft__io_ready(&ref, EPOLLIN);
}

GRADED_TEST(waiting_and_waking_hold_the_entrys_lock, "5.4", 2,
            "\"Not stale\" is true only while you hold the lock: take it, ask, and keep it until "
            "you are in the list.")
{
    check_notices_forget_at_the_lock(wait_as_task);
    check_takes_the_lock("weft__io_ready", report_readable);
}
