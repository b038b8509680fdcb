// Tasks 5.6 and 5.7: ending waits early.
#include "io_support.h"

static weft_scheduler *scheduler;
static watch reader = {.event = WEFT_READ}, read_callback = {.event = WEFT_READ};
static watch writer = {.event = WEFT_WRITE}, write_callback = {.event = WEFT_WRITE};

static void begin_all_four(void)
{
    open_pair();
    fill_buffer();
    scheduler = scheduler_here();
    reader.ends = writer.ends = read_callback.ends = write_callback.ends = 0;
    begin_here(scheduler, wait_as_task, &reader);
    begin_here(scheduler, wait_as_task, &writer);
    begin_here(scheduler, wait_as_callback, &read_callback);
    begin_here(scheduler, wait_as_callback, &write_callback);
}

static void finish(void)
{
    weft_scheduler_destroy(scheduler);
    close_pair();
}

static void check_all_four_ended(int read_result, int write_result)
{
    CHECK_ENDED(reader, read_result);
    CHECK_ENDED(read_callback, read_result);
    CHECK_ENDED(writer, write_result);
    CHECK_ENDED(write_callback, write_result);
}

// ---- Task 5.6 ----

GRADED_TEST(cancel_ends_one_direction, "5.6", 2,
            "Both the parked tasks and the callback run, and the other direction goes on waiting.")
{
    begin_all_four();
    CHECK_OK(weft_io_cancel(ours, WEFT_WRITE | WEFT_DRAINED));
    CHECK_EQ(weft_io_cancel(ours, WEFT_WRITE), -ENOENT);
    send_byte();
    finish();
    check_all_four_ended(0, -ECANCELED);

    test_note("the other direction, also with WEFT_DRAINED");
    begin_all_four();
    CHECK_OK(weft_io_cancel(ours, WEFT_READ | WEFT_DRAINED));
    drain_buffer();
    CHECK_EQ(weft_io_cancel(ours, WEFT_READ), -ENOENT);
    finish();
    check_all_four_ended(-ECANCELED, 0);
}

GRADED_TEST(cancel_all_ends_both_directions, "5.6", 2,
            "In `a || b`, b may never run. One waiter of either kind is enough for a result of 0.")
{
    begin_all_four();
    weft__fd_ref ref = ref_to(ours);
    unsigned long calls = count_syscalls(SYS_epoll_ctl);
    CHECK_OK(weft_io_cancel_all(ours));
    CHECK_EQ(weft_io_cancel_all(ours), -ENOENT);
    CHECK_EQ(count_syscalls(SYS_epoll_ctl), calls);
    CHECK(!weft__fd_ref_is_stale(&ref));
    CHECK_OK(weft_scheduler_run(scheduler));
    check_all_four_ended(-ECANCELED, -ECANCELED);

    reader.ends = write_callback.ends = 0;
    begin_here(scheduler, wait_as_task, &reader);
    CHECK_OK(weft_io_cancel_all(ours));
    begin_here(scheduler, wait_as_callback, &write_callback);
    CHECK_OK(weft_io_cancel_all(ours));
    finish();
}

GRADED_TEST(delete_silences_only_the_callback, "5.6", 2,
            "Tasks go on waiting. A callback that is already queued can no longer be deleted.")
{
    begin_all_four();
    unsigned long calls = count_syscalls(SYS_epoll_ctl);
    CHECK_OK(weft_io_delete(ours, WEFT_READ | WEFT_DRAINED));
    CHECK_EQ(weft_io_delete(ours, WEFT_READ), -ENOENT);
    CHECK_OK(weft_io_cancel(ours, WEFT_WRITE));
    CHECK_EQ(weft_io_delete(ours, WEFT_WRITE), -ENOENT);
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_EQ(reader.ends, 0);
    CHECK_EQ(count_syscalls(SYS_epoll_ctl), calls);
    send_byte();
    finish();
    CHECK_EQ(read_callback.ends, 0);
    CHECK_ENDED(reader, 0);
    CHECK_ENDED(write_callback, -ECANCELED);

    test_note("the other direction");
    begin_all_four();
    CHECK_OK(weft_io_delete(ours, WEFT_WRITE | WEFT_DRAINED));
    CHECK_OK(weft_io_cancel_all(ours));
    finish();
    CHECK_EQ(write_callback.ends, 0);
    CHECK_ENDED(read_callback, -ECANCELED);
}

static void delete_reader(void *unused)
{
    (void)unused;
    CHECK_OK(weft_io_delete(ours, WEFT_READ));
}

static void check_only_its_worker_ends_the_wait(void)
{
    test_note("a task of another worker deletes the callback");
    open_pair();
    scheduler = scheduler_here();
    begin_here(scheduler, wait_as_callback, &read_callback);
    run_task(delete_reader, NULL);
    if (weft__io_driver_of(scheduler->workers[0].driver)->waits != 1)
        FAIL("the count of waits has changed, though its own worker has not run");
    finish();
}

GRADED_TEST(delete_from_another_thread_lets_stop_return, "5.6", 2,
            "The callback's worker is asleep, and only it may end the wait. Send it something.")
{
    open_pair();
    scheduler = scheduler_apart(2);
    begin_apart(scheduler, 1, wait_as_callback, &read_callback);
    weft_thread *stopper = begin_to_stop(scheduler);
    CHECK_OK(weft_io_delete(ours, WEFT_READ));
    CHECK_OK(weft_thread_join(stopper));
    finish();
    check_only_its_worker_ends_the_wait();
    CHECK_EQ(read_callback.ends, 0);
}

GRADED_TEST(nothing_to_cancel, "5.6", 1, "A number that has no entry has no waiters: do not grow.")
{
    const int numbers[] = {-1, 7, WEFT_MAX_FDS};
    for (size_t i = 0; i < WEFT__LENGTH(numbers); i++) {
        CHECK_EQ(weft_io_delete(numbers[i], WEFT_READ), -ENOENT);
        CHECK_EQ(weft_io_cancel(numbers[i], WEFT_READ), -ENOENT);
        CHECK_EQ(weft_io_cancel_all(numbers[i]), -ENOENT);
    }
    CHECK_NULL(weft__fd_find(7));
    CHECK_EQ(weft_io_delete(7, 0), -EINVAL);
    CHECK_EQ(weft_io_cancel(7, WEFT_READ | WEFT_WRITE), -EINVAL);
}

// ---- Task 5.7 ----

GRADED_TEST(forget_ends_every_wait, "5.7", 2,
            "Both directions get -EBADF, and weft__fd_next_generation does the rest.")
{
    begin_all_four();
    weft__fd *entry = ref_to(ours).entry;
    entry->state.flags = 1;
    unsigned long calls = count_syscalls(SYS_epoll_ctl);
    weft_io_forget(ours);
    finish();
    check_all_four_ended(-EBADF, -EBADF);
    CHECK_EQ(entry->state.flags, 0);
    CHECK_EQ(count_syscalls(SYS_epoll_ctl), calls);
}

GRADED_TEST(reused_number_starts_afresh, "5.7", 2,
            "Workers remember what they registered, even when nobody waits. What clears that?")
{
    open_pair();
    scheduler = scheduler_here();
    for (int round = 0; round < 3; round++) {
        test_note("socket %d with this number", round + 1);
        watch drained = {.event = WEFT_READ | WEFT_DRAINED};
        begin_here(scheduler, wait_as_task, &drained);
        send_byte();
        CHECK_OK(weft_scheduler_run(scheduler));
        CHECK_ENDED(drained, 0);
        weft_io_forget(ours);
        reopen_pair();
    }
    finish();
}

GRADED_TEST(old_socket_cannot_wake_the_new_one, "5.7", 2,
            "A dup keeps the old socket in the epoll set. Only the key tells its events apart.")
{
    open_pair();
    scheduler = scheduler_here();
    begin_here(scheduler, wait_as_task, &reader);
    int old_ours = dup(ours), old_theirs = dup(theirs);
    weft_io_forget(ours);
    reopen_pair();
    begin_here(scheduler, wait_as_callback, &read_callback);
    CHECK_EQ(write(old_theirs, "x", 1), 1);
    weft__driver *driver = scheduler->workers[0].driver;
    weft__io_driver_wait(driver, 0);
    weft__io_driver_dispatch(driver);
    CHECK_OK(weft_io_cancel(ours, WEFT_READ)); // so it was still waiting
    close(old_ours);
    close(old_theirs);
    finish();
    CHECK_ENDED(reader, -EBADF);
}

GRADED_TEST(forget_reaches_a_task_that_is_already_woken, "5.7", 2,
            "It is in no wait list any more, so only the generation can tell it.")
{
    begin_all_four();
    report_readable();
    CHECK_OK(weft_io_cancel(ours, WEFT_WRITE));
    weft_io_forget(ours);
    finish();
    check_all_four_ended(-EBADF, -ECANCELED);
}

GRADED_TEST(forget_takes_any_number, "5.7", 1,
            "Lab 6 calls it for every close, so it must not fail or grow the table.")
{
    weft_io_forget(-1);
    weft_io_forget(7);
    weft_io_forget(WEFT_MAX_FDS);
    CHECK_NULL(weft__fd_find(7));
    weft__fd_ref lowest = ref_to(0);
    weft_io_forget(0);
    CHECK(weft__fd_ref_is_stale(&lowest));
}
