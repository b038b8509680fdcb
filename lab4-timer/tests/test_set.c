// Task 4.2: one-shot timers and their set.
#include "fake_clock.h"
#include "timer_internal.h"

static weft_timer *timer;

GRADED_TEST(timers_fire_once_at_their_deadlines, "4.2", 2,
            "A timer is due at its deadline, not just after it. Read the set's own clock.")
{
    open_set();
    CHECK_EQ(weft_timers_next(set), WEFT_NEVER);
    fake_now = 100;
    started("c", 30);
    started("a", 10);
    CHECK_OK(weft__timer_start_at(named("b", NULL), 120));
    started("never", WEFT_NEVER); // now + period overflows
    CHECK_EQ(weft_timers_count(set), 4);
    CHECK_EQ(weft_timers_next(set), 110);
    CHECK_STR_EQ(advance_to(109), "");
    CHECK_STR_EQ(advance_to(110), "a");
    CHECK_STR_EQ(advance_to(1000), "bc");
    CHECK_STR_EQ(advance_to(WEFT_NEVER - 1), "");
    CHECK_EQ(weft_timers_count(set), 1);
    close_set();
}

GRADED_TEST(collect_stops_at_its_capacity, "4.2", 2,
            "A timer for which due[] has no room must stay in the timer queue, in its place.")
{
    open_set();
    weft_timer *a = started("a", 5), *b = started("b", 5), *due[3] = {0};
    started("c", 5);
    started("d", 5);
    fake_now = 5;
    CHECK_EQ(weft_timers_collect(set, due, 0), 0);
    CHECK_EQ(weft_timers_collect(set, due, 2), 2);
    CHECK_PTR_EQ(due[0], a);
    CHECK_PTR_EQ(due[1], b);
    CHECK_NULL(due[2]);
    weft_timer_fire(a);
    weft_timer_fire(b);
    CHECK_STR_EQ(advance_to(5), "abcd");
    close_set();
}

GRADED_TEST(default_clock_is_monotonic, "4.2", 1,
            "Without options the clock is weft_now. The wall clock can be set back.")
{
    CHECK_OK(weft_timers_create(&set, NULL));
    weft_time before = (weft_time)test_now_ns();
    started("a", WEFT_SECOND);
    weft_time start = weft_timers_next(set) - WEFT_SECOND;
    CHECK_GE(start, before);
    CHECK_LE(start, test_now_ns());
    close_set();
}

static void start_again_and_collect(void *unused)
{
    static int calls;
    (void)unused;
    record_name("(");
    if (++calls < 4) {
        CHECK_OK(weft_timer_start(timer, 0));
        weft_timer *due;
        CHECK_EQ(weft_timers_collect(set, &due, 1), 0); // it is not handed out twice
    }
    record_name(")");
}

GRADED_TEST(timer_can_fall_due_during_its_callback, "4.2", 2,
            "Is the lock held during the callback? Who runs a timer that falls due meanwhile?")
{
    open_set();
    timer = timer_calling(start_again_and_collect, NULL, NULL);
    CHECK_OK(weft_timer_start(timer, 10));
    CHECK_STR_EQ(advance_to(10), "()()()()");
    CHECK_STR_EQ(advance_to(20), "");
    weft_timer_destroy(timer);
    close_set();
}

static void destroy_everything(void *name)
{
    weft_timer_destroy(timer);
    weft_timers_destroy(set);
    record_name(name);
}

GRADED_TEST(timer_can_be_destroyed_at_any_moment, "4.2", 3,
            "While a timer is collected, somebody still holds a pointer to it. Who frees it?")
{
    open_set();
    weft_timer_destroy(NULL);
    timer = timer_calling(record_name, "a", NULL);
    CHECK_OK(weft_timer_start(timer, 10));
    weft_timer *collected = collect_one_at(10);
    weft_timer_destroy(timer);
    weft_timer_fire(collected);
    CHECK_STR_EQ(names_fired(), "");

    timer = timer_calling(destroy_everything, "b", NULL);
    CHECK_OK(weft_timer_start(timer, 10));
    weft_timer_fire(collect_one_at(20));
    CHECK_STR_EQ(names_fired(), "b");
}

GRADED_TEST(timers_outlive_their_set, "4.2", 2,
            "The set's lock is needed until its last timer has gone, but its options are not.")
{
    weft_timers_destroy(NULL);
    open_set();
    weft_timer *pending = timer_calling(record_name, "a", NULL);
    weft_timer *idle = timer_calling(record_name, "b", NULL);
    CHECK_OK(weft_timer_start(pending, 10));
    CHECK_OK(weft_timer_start(idle, 5));
    collect_one_at(5);
    close_set();
    weft_timer_fire(idle);
    CHECK_STR_EQ(names_fired(), "b");
    CHECK_EQ(weft_timer_start(idle, 1), -ESHUTDOWN);
    weft_timer_destroy(pending);
    CHECK_EQ(weft__timer_start_at(idle, 1), -ESHUTDOWN);
    weft_timer_destroy(idle);
}

GRADED_TEST(timer_rejects_bad_arguments, "4.2", 1, "A call that fails must change nothing.")
{
    open_set();
    CHECK_EQ(weft_timer_create(&timer, NULL, record_name, "a", NULL), -EINVAL);
    CHECK_EQ(weft_timer_create(&timer, set, NULL, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_timer_start(named("r", &RECURRING), 0), -EINVAL);
    CHECK_EQ(weft_timer_start(started("a", 10), -1), -EINVAL);
    timer = collect_one_at(10);
    CHECK_EQ(weft_timer_start(timer, -1), -EINVAL);
    weft_timer_fire(timer);
    CHECK_STR_EQ(names_fired(), "a");
    close_set();
}

GRADED_TEST(only_create_needs_memory, "4.2", 2,
            "Reserve a place for every timer that exists, pending or not. Undo all on failure.")
{
    int result;
    for (unsigned nth = 1; fault_alloc(nth), result = weft_timers_create(&set, NULL), fault_clear();
         nth++)
        CHECK_EQ(result, -ENOMEM);
    CHECK_OK(result);

    weft_timer *timers[100];
    for (size_t i = 0; i < 100; i++) {
        unsigned nth = 0;
        do {
            fault_alloc(++nth);
            result = weft_timer_create(&timers[i], set, record_name, "", NULL);
            CHECK_EQ(result, fault_clear() ? -ENOMEM : 0);
        } while (result);
    }
    fault_alloc(FAULT_EVERY);
    for (size_t i = 0; i < 100; i++)
        CHECK_OK(weft_timer_start(timers[i], 0));
    CHECK_EQ(weft_timers_count(set), 100);
    for (size_t i = 0; i < 100; i++)
        weft_timer_destroy(timers[i]);
    CHECK_EQ(fault_clear(), 0);
    close_set();
}

enum {
    MANY = 100 // enough for the timer queue to use its wheel
};

static void restart_and_destroy(void *unused)
{
    (void)unused;
    CHECK_OK(weft_timer_start(timer, WEFT_SECOND));
    weft_timer_destroy(timer);
}

static weft_time read_fake_clock(void *unused)
{
    (void)unused;
    return fake_now;
}

// They all have one deadline, so a timer that joins them is the first in their slot.
static void check_left_the_slot(weft_timer *const others[MANY], uintptr_t link_of_freed)
{
    for (size_t i = 0; i < MANY; i++) {
        if ((uintptr_t)others[i]->slot_link == link_of_freed)
            FAIL("a timer was freed while the timer queue's wheel still pointed to it");
    }
}

GRADED_TEST(freed_timer_leaves_the_wheel, "4.2", 2,
            "Pass the options to weft__agenda_init. Its wheel keeps a pointer even to a timer that "
            "was removed, until weft__agenda_forget. Which two calls can free a timer?")
{
    weft_timers_options options = {.now = read_fake_clock, .may_wake_early = true};
    CHECK_OK(weft_timers_create(&set, &options));
    weft_timer *others[MANY];
    for (size_t i = 0; i < MANY; i++) {
        others[i] = timer_calling(record_name, "", NULL);
        CHECK_OK(weft_timer_start(others[i], WEFT_SECOND));
    }
    CHECK_NOT_NULL(others[MANY - 1]->slot_link);

    test_note("a pending timer is destroyed");
    timer = timer_calling(record_name, "a", NULL);
    uintptr_t link = (uintptr_t)&timer->next_in_slot;
    restart_and_destroy(NULL);
    check_left_the_slot(others, link);

    test_note("a timer starts itself again and destroys itself in its callback");
    timer = timer_calling(restart_and_destroy, NULL, NULL);
    link = (uintptr_t)&timer->next_in_slot;
    CHECK_OK(weft_timer_start(timer, 0));
    weft_timer_fire(collect_one_at(0));
    check_left_the_slot(others, link);

    for (size_t i = 1; i < MANY; i++)
        weft_timer_destroy(others[i]);
    CHECK_PTR_EQ(collect_one_at(WEFT_SECOND), others[0]);
    weft_timer_fire(others[0]);
    weft_timer_destroy(others[0]);
    close_set();
}

GRADED_TEST(set_agrees_with_the_model, "4.2", 3,
            "Follow the printed steps on paper, with each timer's scheduled, due and collected.")
{
    compare_with_model(MODEL_BASIC);
}
