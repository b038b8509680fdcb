/* Task 7.3: wait groups. */
#include "task_calls.h"

static weft_waitgroup *group;

static int create_group(void)
{
    return weft_waitgroup_create(&group);
}

static void create_with_count(size_t count)
{
    CHECK_OK(create_group());
    CHECK_OK(weft_waitgroup_add(group, count));
}

static int wait_until(weft_time deadline)
{
    return weft_waitgroup_wait_until(group, deadline);
}

static int mark_done(int64_t unused)
{
    (void)unused;
    return weft_waitgroup_done(group);
}

GRADED_TEST(waitgroup_counts, "7.3", 2,
            "A call that fails leaves the count as it was. How can you tell that a sum would "
            "overflow without working it out?")
{
    check_create_without_memory(create_group);
    CHECK_OK(wait_until(0));
    CHECK_EQ(weft_waitgroup_done(group), -EINVAL);
    CHECK_OK(weft_waitgroup_add(group, 1));
    CHECK_EQ(weft_waitgroup_add(group, SIZE_MAX), -EOVERFLOW);
    CHECK_OK(weft_waitgroup_done(group));
    CHECK_OK(weft_waitgroup_wait(group));
    CHECK_OK(weft_waitgroup_add(group, SIZE_MAX / 2 + 1));
    CHECK_EQ(wait_until(0), -ETIMEDOUT);
    CHECK_OK(weft_waitgroup_add(group, SIZE_MAX / 2));
    CHECK_EQ(weft_waitgroup_add(group, 1), -EOVERFLOW);
    CHECK_OK(weft_waitgroup_add(group, 0));
    CHECK_EQ(wait_until(0), -ETIMEDOUT);
    weft_waitgroup_destroy(group);
    weft_waitgroup_destroy(NULL);
}

static int add_one(int64_t unused)
{
    (void)unused;
    return weft_waitgroup_add(group, 1);
}

static int touch_zero(int64_t unused)
{
    CHECK_OK(mark_done(unused));
    return add_one(unused);
}

TASK_TEST(waitgroup_wait_ends_at_zero_or_gives_up, "7.3", 5,
          "Only the last `done` wakes, and it wakes everybody. The count may be up again by the "
          "time that a waiter runs: should the waiter look? Pass the deadline on, and pass back "
          "what the wait returns.")
{
    create_with_count(2);
    pending_call *call = start_waiting(A_TASK, wait_until, WEFT_NEVER);
    CHECK_OK(weft_waitgroup_done(group));
    CHECK(is_waiting(call));
    cancel_call(call);
    CHECK_EQ(finish_call(call), -ECANCELED);

    check_wakes_all(wait_until, touch_zero, 0);
    check_gives_up(wait_until);
    check_wake_stands(wait_until, touch_zero);
    CHECK_OK(call_when_cancelled(mark_done, 0));
    CHECK_OK(call_when_cancelled(wait_until, WEFT_NEVER));
    weft_waitgroup_destroy(group);
}

static int add_and_finish_many(int64_t unused)
{
    (void)unused;
    for (size_t i = 0; i < scaled(20000, 50); i++) {
        CHECK_OK(weft_waitgroup_add(group, 1));
        CHECK_OK(weft_waitgroup_done(group));
    }
    CHECK_OK(weft_waitgroup_done(group));
    return weft_waitgroup_wait(group);
}

GRADED_TEST(waitgroup_counts_in_a_crowd, "7.3", 1,
            "Tasks on three workers and plain threads change the count at once.")
{
    create_with_count(8);
    run_crowd(8, add_and_finish_many);
    CHECK_EQ(weft_waitgroup_done(group), -EINVAL);
    weft_waitgroup_destroy(group);
}

static void check_a_later_wait_is_not_ended(pause_point point)
{
    create_with_count(1);
    pending_call *done = start_contending(point, wait_until, mark_done);
    CHECK_OK(add_one(0));
    pending_call *waiter = start_waiting(A_TASK, wait_until, WEFT_NEVER);
    resume_call(done);
    CHECK_OK(finish_call(done));
    CHECK(is_waiting(waiter));
    CHECK_OK(mark_done(0));
    CHECK_OK(finish_call(waiter));
    weft_waitgroup_destroy(group);
}

TASK_TEST(waitgroup_calls_are_one_step_each, "7.3", 2,
          "Another call may come between your look at the count and what you do about it (joining "
          "the list, changing the count, waking), unless one hold of the lock covers both.")
{
    for (pause_point at = BEFORE_A_CONTENDED_LOCK; at <= AFTER_A_CONTENDED_LOCK; at++) {
        create_with_count(1);
        check_no_wake_is_lost(at, wait_until, mark_done);
        CHECK_OK(add_one(0));
        CHECK_OK(wake_a_joiner(wait_until, mark_done));
        CHECK_OK(add_one(0));
        check_one_of_two_fails(at, wait_until, mark_done, -EINVAL);
        CHECK_OK(weft_waitgroup_add(group, SIZE_MAX - 1));
        check_one_of_two_fails(at, wait_until, add_one, -EOVERFLOW);
        weft_waitgroup_destroy(group);
        check_a_later_wait_is_not_ended(at);
    }
}

static int wait_and_destroy(int64_t unused)
{
    (void)unused;
    int result = weft_waitgroup_wait(group);
    weft_waitgroup_destroy(group);
    return result;
}

static void destroy_under_a_waiter(void *unused)
{
    (void)unused;
    start_waiting(A_TASK, wait_until, WEFT_NEVER);
    weft_waitgroup_destroy(group);
}

static void destroy_after_the_wake(void *unused)
{
    (void)unused;
    check_destroy_after_wake(wait_and_destroy, mark_done);

    test_note("one waiter destroys the group before the other has run");
    create_with_count(1);
    pending_call *other = start_waiting(A_TASK, wait_until, WEFT_NEVER);
    CHECK_OK(mark_done(0));
    CHECK_OK(wait_and_destroy(0));
    CHECK_OK(finish_call(other));
}

GRADED_TEST(waitgroup_is_destroyed_safely, "7.3", 2,
            "The waiter may call destroy while the last `done` still holds the lock. Read what "
            "weft__check_unused does, and touch nothing after you unlock.")
{
    create_with_count(1);
    check_destroy_aborts(destroy_under_a_waiter, "wait group");
    run_on_one_worker(destroy_after_the_wake);
}
