// Task 5.5: callbacks.
#include "io_support.h"

static watch reader = {.event = WEFT_READ}, writer = {.event = WEFT_WRITE | WEFT_DRAINED};

GRADED_TEST(callback_runs_once_beside_parked_tasks, "5.5", 2,
            "Events are one-shot: weft__side_wake takes the callback out of its side.")
{
    open_pair();
    fill_buffer();
    weft_scheduler *scheduler = scheduler_here();
    watch task = {.event = WEFT_READ}, later = {.event = WEFT_READ};
    begin_here(scheduler, wait_as_task, &task);
    begin_here(scheduler, wait_as_callback, &reader);
    begin_here(scheduler, wait_as_callback, &writer);
    send_byte();
    drain_buffer();
    CHECK_OK(weft_scheduler_run(scheduler));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, wait_as_task, &later));
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, 0);
    CHECK_ENDED(writer, 0);
    CHECK_ENDED(task, 0);

    test_note("the callback gets the result that its side was woken with, even once forgotten");
    receive_byte();
    scheduler = scheduler_here();
    reader.ends = 0;
    begin_here(scheduler, wait_as_callback, &reader);
    CHECK(wake_side(WEFT_READ, -ECANCELED));
    raise_generation(ours);
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, -ECANCELED);
    close_pair();
}

static void sleep_and_add_again(void *calls, int result)
{
    CHECK_OK(result);
    CHECK_OK(weft_sleep(1));
    if (++*(int *)calls < 3)
        CHECK_OK(weft_io_add(ours, WEFT_WRITE, sleep_and_add_again, calls));
}

static void add_first(void *calls)
{
    CHECK_OK(weft_io_add(ours, WEFT_WRITE, sleep_and_add_again, calls));
    CHECK_EQ(*(int *)calls, 0);
}

GRADED_TEST(callback_may_block_and_add_itself_again, "5.5", 2,
            "It runs as a task of its own, with no lock held, after it has left its side.")
{
    open_pair();
    int calls = 0;
    run_task(add_first, &calls);
    CHECK_EQ(calls, 3);
    close_pair();
    check_drained_saves_the_call(wait_as_callback);
}

GRADED_TEST(callback_keeps_its_scheduler_running, "5.5", 1,
            "No task is alive, so only the driver's count of waits can hold stop back.")
{
    open_pair();
    weft_scheduler *scheduler = scheduler_apart(1);
    begin_apart(scheduler, 0, wait_as_callback, &reader);
    weft_thread *stopper = begin_to_stop(scheduler);
    send_byte();
    CHECK_OK(weft_thread_join(stopper));
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, 0);
    close_pair();
}

GRADED_TEST(callback_goes_home_from_any_thread, "5.5", 2,
            "Another thread may see the event first. Use the callback's own job, and wake its "
            "worker. The wait ends in the job, and not before.")
{
    open_pair();
    weft_scheduler *scheduler = scheduler_apart(2);
    begin_apart(scheduler, 1, wait_as_callback, &reader);
    CHECK(wake_side(WEFT_READ, -ECANCELED));
    WAIT_UNTIL(reader.ends);
    CHECK_ENDED(reader, -ECANCELED);
    CHECK_EQ(reader.worker, 1);

    test_note("another worker sees the event");
    watch second = {.event = WEFT_READ};
    begin_apart(scheduler, 1, wait_as_callback, &second);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, report_readable_as_job, NULL));
    WAIT_UNTIL(second.ends);
    CHECK_EQ(second.worker, 1);
    weft_scheduler_destroy(scheduler);

    scheduler = scheduler_here();
    reader.ends = 0;
    begin_here(scheduler, wait_as_callback, &reader);
    const weft__callback *posted = ref_to(ours).entry->sides[weft__side_index(WEFT_READ)].callback;
    fault_alloc(FAULT_EVERY);
    report_readable();
    CHECK_EQ(fault_clear(), 0);
    if (posted->job.stealable)
        FAIL("the callback's job is stealable, so another worker could run it");
    CHECK_EQ(weft__io_driver_of(scheduler->workers[0].driver)->waits, 1);
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, 0);
    close_pair();
}

static void make_bad_adds(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_io_add(ours, WEFT_READ, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_io_add(ours, 0, end_watch, &writer), -EINVAL);
    CHECK_EQ(weft_io_add(closed_number(), WEFT_READ, end_watch, &writer), -EBADF);
    CHECK_EQ(weft_io_add(closed_number(), WEFT_READ, end_watch, &writer), -EBADF);
    fault_alloc(FAULT_EVERY);
    int result = weft_io_add(ours, WEFT_READ, end_watch, &reader);
    CHECK_EQ(result, fault_clear() ? -ENOMEM : 0);
    if (result != 0)
        CHECK_OK(weft_io_add(ours, WEFT_READ, end_watch, &reader));
    CHECK_EQ(weft_io_add(ours, WEFT_READ, end_watch, &writer), -EEXIST);
    send_byte();
}

GRADED_TEST(failed_add_leaves_nothing_behind, "5.5", 2,
            "No memory, no lock, no counted wait, and the side's callback is still the first one.")
{
    open_pair();
    CHECK_EQ(weft_io_add(ours, WEFT_READ, end_watch, &writer), -ENOTSUP);
    run_task(make_bad_adds, NULL);
    CHECK_ENDED(reader, 0);
    CHECK_EQ(writer.ends, 0);
    close_pair();
}

GRADED_TEST(
    callback_never_takes_a_new_descriptor_for_its_own, "5.5", 1,
    "The number may have passed on since the event. Check the generation when the job runs.")
{
    open_pair();
    weft_scheduler *scheduler = scheduler_here();
    begin_here(scheduler, wait_as_callback, &reader);
    report_readable();
    raise_generation(ours);
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, -EBADF);
    close_pair();
}
