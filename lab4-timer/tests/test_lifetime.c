// Task 4.5: lifetimes, and the conditional timers that refer to them weakly.
#include <weft/thread.h>

#include "fake_clock.h"
#include "timer_internal.h"

static weft_lifetime *owner;
static weft_timer *timer;

GRADED_TEST(lifetime_ends_with_its_last_reference, "4.5", 1,
            "The creator holds the first reference. on_end may be NULL, and malloc may fail.")
{
    CHECK_OK(weft_lifetime_create(&owner, record_name, "end"));
    const size_t holders = scaled(100000, 10);
    for (size_t i = 0; i < holders; i++)
        weft_lifetime_retain(owner);
    for (size_t i = 0; i < holders; i++)
        weft_lifetime_release(owner);
    CHECK_STR_EQ(names_fired(), "");
    weft_lifetime_release(owner);
    CHECK_STR_EQ(names_fired(), "end");

    CHECK_OK(weft_lifetime_create(&owner, NULL, NULL));
    weft_lifetime_release(owner);
    fault_alloc(1);
    int result = weft_lifetime_create(&owner, NULL, NULL);
    CHECK_EQ(result, fault_clear() ? -ENOMEM : 0);
    if (result == 0)
        weft_lifetime_release(owner);
}

GRADED_TEST(weak_reference_cannot_revive_the_object, "4.5", 2,
            "There are two counts: one for the object, and one for the struct that holds both.")
{
    CHECK_OK(weft_lifetime_create(&owner, record_name, "end"));
    weft__lifetime_watch(owner);
    weft__lifetime_unwatch(owner);
    weft__lifetime_watch(owner);
    CHECK(weft__lifetime_try_retain(owner));
    weft_lifetime_release(owner);
    weft_lifetime_release(owner);
    CHECK_STR_EQ(names_fired(), "end");
    CHECK(!weft__lifetime_try_retain(owner));
    CHECK(!weft__lifetime_try_retain(owner));
    weft__lifetime_unwatch(owner);
    CHECK_STR_EQ(names_fired(), "");
}

GRADED_TEST(timer_stops_when_its_owner_is_gone, "4.5", 2,
            "Ask about the owner in weft_timer_fire: it can go after the timer was collected.")
{
    open_set();
    CHECK_OK(weft_lifetime_create(&owner, record_name, "end"));
    const weft_timer_options options = {.recurring = true, .owner = owner};
    int result = -ENOMEM;
    for (unsigned nth = 1; result; nth++) { // one that fails must keep no weak reference
        fault_alloc(nth);
        result = weft_timer_create(&timer, set, record_name, "r", &options);
        CHECK_EQ(result, fault_clear() ? -ENOMEM : 0);
    }
    CHECK_OK(weft_timer_start(timer, 10));
    CHECK_STR_EQ(advance_to(10), "r");
    collect_one_at(20);
    weft_lifetime_release(owner);
    CHECK_STR_EQ(names_fired(), "end");
    changes = 0;
    weft_timer_fire(timer);
    CHECK_STR_EQ(names_fired(), "");
    CHECK_EQ(weft_timers_count(set), 0);
    if (changes == 0)
        FAIL("a dead owner took out the last timer, and on_change was not called");
    weft_timer_destroy(timer);
    close_set();
}

static void drop_owner(void *name)
{
    weft_lifetime_release(owner);
    record_name(name);
}

static void destroy_timer(void *name)
{
    weft_timer_destroy(timer);
    record_name(name);
}

static void start_owned_timer(void)
{
    CHECK_OK(weft_lifetime_create(&owner, destroy_timer, "end"));
    timer = timer_calling(drop_owner, "callback, ", &(weft_timer_options){.owner = owner});
    CHECK_OK(weft_timer_start(timer, 10));
}

GRADED_TEST(
    owner_lives_through_the_callback, "4.5", 2,
    "on_end may drop the last weak reference. Is the lock held then, and the struct still there?")
{
    open_set();
    start_owned_timer();
    CHECK_STR_EQ(advance_to(10), "callback, end");
    start_owned_timer();
    weft_lifetime_release(owner);
    CHECK_STR_EQ(advance_to(20), "end");
    close_set();
}

static atomic_int ends;

static void count_end(void *unused)
{
    (void)unused;
    ends++;
}

static void borrow_and_leave(void *unused)
{
    (void)unused;
    if (weft__lifetime_try_retain(owner)) {
        CHECK_EQ(ends, 0);
        weft_lifetime_release(owner);
    }
    weft__lifetime_unwatch(owner);
}

GRADED_TEST(lifetime_ends_once_among_threads, "4.5", 1,
            "Any thread may be the one that calls on_end, and any the one that frees the struct.")
{
    CHECK_OK(weft_lifetime_create(&owner, count_end, NULL));
    weft_thread *threads[2];
    for (size_t i = 0; i < 2; i++) {
        weft__lifetime_watch(owner);
        CHECK_OK(weft_thread_create(&threads[i], borrow_and_leave, NULL, NULL));
    }
    weft_lifetime_release(owner);
    for (size_t i = 0; i < 2; i++)
        CHECK_OK(weft_thread_join(threads[i]));
    CHECK_EQ(ends, 1);
}
