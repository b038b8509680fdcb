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
    watch second_writer = {.event = WEFT_WRITE | WEFT_DRAINED};
    begin_here(scheduler, wait_as_task, &reader);
    begin_here(scheduler, wait_as_task, &writer);
    begin_here(scheduler, wait_as_task, &second_writer);
    if (weft_timers_count(weft__timers_of(scheduler->workers[0].driver)) > 0)
        FAIL("a wait with no deadline has set a timer, so it polls");
    send_byte();
    while (!reader.ends)
        CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_EQ(writer.ends, 0);
    CHECK_EQ(second_writer.ends, 0);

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
    CHECK_ENDED(second_writer, 0);
    close_pair();
    check_drained_saves_the_call(wait_as_task);
}

GRADED_TEST(events_wake_the_sides_that_they_concern, "5.4", 2,
            "A pipe whose other end closes reports EPOLLHUP or EPOLLERR, and nothing else. For "
            "the rest, see READ_EVENTS and WRITE_EVENTS.")
{
    const struct {
        const char *name;
        uint32_t events;
        bool wakes_reader, wakes_writer;
    } cases[] = {
        {"EPOLLERR", EPOLLERR, true, true},
        {"EPOLLHUP", EPOLLHUP, true, true},
        {"EPOLLIN and EPOLLOUT", EPOLLIN | EPOLLOUT, true, true},
        {"EPOLLPRI", EPOLLPRI, true, false},
        {"EPOLLRDHUP", EPOLLRDHUP, true, false},
    };
    open_pair();
    fill_buffer();
    weft_scheduler *scheduler = scheduler_here();
    for (size_t i = 0; i < WEFT__LENGTH(cases); i++) {
        test_note("epoll reports %s; then the test calls weft__side_wake", cases[i].name);
        reader.ends = writer.ends = 0;
        begin_here(scheduler, wait_as_task, &reader);
        begin_here(scheduler, wait_as_task, &writer);
        weft__fd_ref ref = ref_to(ours);
        weft__io_ready(&ref, cases[i].events);
        CHECK_OK(weft_scheduler_run_ready(scheduler));
        CHECK_EQ(reader.ends, cases[i].wakes_reader);
        CHECK_EQ(writer.ends, cases[i].wakes_writer);
        CHECK_EQ(wake_side(WEFT_WRITE, -ECANCELED), !cases[i].wakes_writer);
        CHECK_OK(weft_scheduler_run(scheduler));
        CHECK_ENDED(reader, 0);
        CHECK_ENDED(writer, cases[i].wakes_writer ? 0 : -ECANCELED);
    }
    weft_scheduler_destroy(scheduler);
    close_pair();
}

static void check_who_counts_as_waiting(void)
{
    static watch crowd[200];
    size_t count = scaled(WEFT__LENGTH(crowd), 2);
    weft_scheduler *scheduler = scheduler_here();
    test_note("%zu tasks wait for one side", count);
    for (size_t i = 0; i < count; i++) {
        crowd[i].event = WEFT_READ;
        begin_here(scheduler, wait_as_task, &crowd[i]);
    }
    CHECK(wake_side(WEFT_READ, 0));
    CHECK(!wake_side(WEFT_READ, 0));

    test_note("a task has timed out, and has not yet run to leave the list");
    begin_here(scheduler, wait_as_task, &reader);
    CHECK_OK(weft_wake((weft_token){reader.waiter, reader.waiter->ticket}, -ETIMEDOUT));
    CHECK(!wake_side(WEFT_READ, -ECANCELED));
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, -ETIMEDOUT);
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
    check_who_counts_as_waiting();
    test_note("a wait times out, and later ones succeed");
    run_task(time_out_then_succeed, NULL);
    close_pair();
}

GRADED_TEST(waiters_on_two_workers_all_wake, "5.4", 2,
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

static void send_and_stay_busy(void *parked)
{
    CHECK_STR_EQ(((weft__waiter *)parked)->reason, "the caller's reason");
    send_byte();
    yield_until_flag(&done);
}

static void wait_beside_a_busy_task(void *unused)
{
    (void)unused;
    CHECK_OK(weft_go(send_and_stay_busy, weft__waiter_self()));
    weft__fd_ref ref = ref_to(ours);
    CHECK_OK(
        weft__io_wait(weft__io_driver_here(), &ref, WEFT_READ, "the caller's reason", WEFT_NEVER));
    done = true;
}

GRADED_TEST(event_comes_beside_a_task_that_only_yields, "5.4", 2,
            "A busy worker asks epoll only while its driver counts at least one wait. Park with "
            "the reason that you were given.")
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

static void wait_with_a_stale_ref(void *ref)
{
    unsigned long calls = count_syscalls(SYS_epoll_ctl);
    CHECK_EQ(weft__io_wait(weft__io_driver_here(), ref, WEFT_READ, "stale", WEFT_NEVER), -EBADF);
    CHECK_EQ(weft__io_wait(weft__io_driver_here(), ref, WEFT_READ, "stale and late", 0), -EBADF);
    if (count_syscalls(SYS_epoll_ctl) != calls)
        FAIL("a stale ref was registered, which takes the set's entry from the number's new owner");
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
    weft__io_ready(&old, EPOLLERR | EPOLLHUP);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, wait_with_a_stale_ref, &old));
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    if (reader.ends)
        FAIL("an old descriptor's event or hang-up has woken the number's next owner");

    report_readable();
    raise_generation(ours);
    CHECK_OK(weft_scheduler_run(scheduler));
    CHECK_ENDED(reader, -EBADF);

    const int results[] = {-ETIMEDOUT, -ECANCELED};
    for (size_t i = 0; i < WEFT__LENGTH(results); i++) {
        test_note("woken with %d, and then forgotten: see weft__io_outcome", results[i]);
        reader.ends = 0;
        begin_here(scheduler, wait_as_task, &reader);
        wake_side(WEFT_READ, results[i]);
        raise_generation(ours);
        CHECK_OK(weft_scheduler_run(scheduler));
        CHECK_ENDED(reader, results[i] == -ECANCELED ? -ECANCELED : -EBADF);
    }
    weft_scheduler_destroy(scheduler);
    close_pair();
}
