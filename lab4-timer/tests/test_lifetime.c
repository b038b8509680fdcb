// Task 4.5: lifetimes, and the conditional timers that watch them.
#include <weft/thread.h>

#include "fake_clock.h"
#include "timer_internal.h"
#include "trap.h"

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
    CHECK_EQ(weft_lifetime_create(&owner, NULL, NULL), -ENOMEM);
}

GRADED_TEST(watcher_cannot_revive_the_object, "4.5", 2,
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
    for (unsigned nth = 1; result; nth++) { // one that fails must not be left watching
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
    "on_end may destroy the last watcher. Is the lock held then, and the struct still there?")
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
static atomic_size_t borrowed;

static void count_end(void *unused)
{
    (void)unused;
    ends++;
}

static void borrow(void)
{
    borrowed += weft__lifetime_try_retain(owner);
}

static void release(void)
{
    weft_lifetime_release(owner);
}

static void retain(void)
{
    weft_lifetime_retain(owner);
}

// Races two calls on a watched object, and then gives up the references that must be left.
static void check_race(size_t references, void (*first)(void), void (*rival)(void), size_t left)
{
    ends = 0;
    borrowed = 0;
    CHECK_OK(weft_lifetime_create(&owner, count_end, NULL));
    weft__lifetime_watch(owner);
    while (--references > 0)
        retain();
    race_at_first_write(owner, first, rival);
    for (left += borrowed; left > 0; left--) {
        CHECK_EQ(ends, 0);
        release();
    }
    CHECK_EQ(ends, 1);
    weft__lifetime_unwatch(owner);
}

static void watch(void)
{
    weft__lifetime_watch(owner);
}

static void unwatch(void)
{
    weft__lifetime_unwatch(owner);
}

static void *_Atomic unfreed; // a block that is forgotten once it is freed

void __real_free(void *block);

void __wrap_free(void *block)
{
    if (block && block == atomic_load_explicit(&unfreed, memory_order_relaxed))
        unfreed = NULL;
    __real_free(block);
}

// Races a call with itself, and then gives up the watchers that must be left.
static void check_race_of_watchers(size_t watchers, void (*call)(void), size_t left)
{
    CHECK_OK(weft_lifetime_create(&owner, NULL, NULL));
    unfreed = owner;
    while (watchers-- > 0)
        watch();
    race_at_first_write(owner, call, call);
    while (left-- > 0)
        unwatch();
    if (!unfreed)
        FAIL("the weft_lifetime was freed while it still had a reference");
    release();
    if (unfreed)
        FAIL("the weft_lifetime was not freed when it had neither references nor watchers");
}

GRADED_TEST(counts_change_in_one_step, "4.5", 2,
            "One thread was stopped between reading the count and writing it, and another came.")
{
    test_note("the last reference goes during weft__lifetime_try_retain");
    check_race(1, borrow, release, 0);
    test_note("another reference comes during weft__lifetime_try_retain");
    check_race(1, borrow, retain, 2);
    CHECK_EQ(borrowed, 1);
    test_note("a watcher takes a reference during the last release");
    check_race(1, release, borrow, 0);
    test_note("the last two references go together");
    check_race(2, release, release, 0);
    test_note("two references come together");
    check_race(1, retain, retain, 3);
    test_note("two watchers come together");
    check_race_of_watchers(0, watch, 2);
    test_note("two watchers go together");
    check_race_of_watchers(2, unwatch, 0);
}

static int object;

static void write_and_release(void)
{
    object++;
    release();
}

static void read_object(void *unused)
{
    CHECK_EQ(object, 1);
    count_end(unused);
}

GRADED_TEST(
    the_last_to_let_go_comes_after_the_others, "4.5", 1,
    "Once you have subtracted, another thread may free the struct, so decide from the value "
    "that the subtraction gave. And on_end must see what every holder wrote.")
{
    CHECK_OK(weft_lifetime_create(&owner, read_object, NULL));
    retain();
    call_in_turn(write_and_release, release);
    CHECK_EQ(ends, 1);

    CHECK_OK(weft_lifetime_create(&owner, NULL, NULL));
    watch();
    watch();
    release();
    call_in_turn(unwatch, unwatch);
}

static void borrow_until_gone(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < scaled(50000, 300) && weft__lifetime_try_retain(owner); i++) {
        CHECK_EQ(ends, 0);
        weft_lifetime_release(owner);
        borrowed++;
    }
    weft__lifetime_unwatch(owner);
}

GRADED_TEST(lifetime_ends_once_among_threads, "4.5", 1,
            "\"If it is not 0, add 1\" must be one atomic step, and so must \"take 1, is it 0?\".")
{
    for (size_t round = 0; round < scaled(100, 3); round++) {
        ends = 0;
        borrowed = 0;
        CHECK_OK(weft_lifetime_create(&owner, count_end, NULL));
        weft_thread *threads[2];
        for (size_t i = 0; i < 2; i++) {
            weft__lifetime_watch(owner);
            CHECK_OK(weft_thread_create(&threads[i], borrow_until_gone, NULL, NULL));
        }
        WAIT_UNTIL(borrowed > 0 || ends > 0);
        CHECK_EQ(ends, 0);
        weft_lifetime_release(owner);
        for (size_t i = 0; i < 2; i++)
            CHECK_OK(weft_thread_join(threads[i]));
        CHECK_EQ(ends, 1);
    }
}
