// Tasks 4.2, 4.3 and 4.5: a second thread acts each time a call releases the set's lock. That finds
// a call that decides in one hold of the lock and acts in another.
#include "between_holds.h"
#include "fake_clock.h"
#include "timer_internal.h"

static weft__mutex *lock_of_set;
static weft_timer *timer;
static atomic_int callbacks;

static void count_callback(void *unused)
{
    (void)unused;
    callbacks++;
}

static void open_set_and_find_its_lock(void)
{
    open_set();
    contended_lock = NULL;
    make_a_thread_wait_for_the_set();
    lock_of_set = contended_lock;
}

static void race(void (*set_up)(void), void (*first)(void), void (*rival)(void),
                 void (*check)(void))
{
    for (int nth = 1, more = true; more; nth++) {
        set_up();
        more = race_after_unlock(lock_of_set, nth, first, rival);
        if (check)
            check();
    }
    // ThreadSanitizer sees what either call touches before it locks or after it unlocks. It
    // remembers only a few accesses to each word and drops one at random, so it gets several looks.
    for (int look = 0; under_tsan() && look < 4; look++) {
        set_up();
        call_in_turn(first, rival);
        if (check)
            check();
    }
}

static void make_pending(void)
{
    callbacks = 0;
    timer = timer_calling(count_callback, NULL, NULL);
    CHECK_OK(weft_timer_start(timer, 0));
}

static void make_collected(void)
{
    make_pending();
    collect_one_at(fake_now);
}

static void fire(void)
{
    weft_timer_fire(timer);
}

static void destroy(void)
{
    weft_timer_destroy(timer);
}

static size_t collected;

static void collect(void)
{
    weft_timer *due;
    collected = weft_timers_collect(set, &due, 1);
}

static void fire_if_collected(void)
{
    if (collected > 0)
        fire();
}

static atomic_int callbacks_before_start;

static void start_and_collect(void)
{
    callbacks_before_start = callbacks;
    CHECK_OK(weft_timer_start(timer, 0));
    advance_to(fake_now);
}

static void check_start_was_not_lost(void)
{
    if (callbacks == callbacks_before_start || timer->due)
        FAIL("the timer fell due again as weft_timer_fire ended, and nobody called it back");
    destroy();
}

static weft_timer *newcomers[2];

static void create_one(void)
{
    newcomers[0] = timer_calling(count_callback, NULL, NULL);
}

static void create_another(void)
{
    newcomers[1] = timer_calling(count_callback, NULL, NULL);
}

static void forget_reserves(void)
{
    most_reserved = 0;
}

// The set has no other timers. A solution may also reserve nothing, if it did so earlier.
static void check_both_have_room(void)
{
    if (most_reserved == 1)
        FAIL("two timers were created at once, and room was reserved for one");
    weft_timer_destroy(newcomers[0]);
    weft_timer_destroy(newcomers[1]);
}

static void start_sooner(void)
{
    int result = weft_timer_start(timer, 0);
    if (result != -ESHUTDOWN)
        CHECK_OK(result);
}

static void make_set_with_idle_timer(void)
{
    open_set_and_find_its_lock();
    timer = timer_calling(count_callback, NULL, NULL);
}

static void make_set_with_pending_timer(void)
{
    open_set_and_find_its_lock();
    make_pending();
}

static void make_set_with_doomed_timer(void)
{
    open_set_and_find_its_lock();
    make_collected();
    destroy();
}

// The timer is the set's last, so the set is freed by whichever thread lets go later.
static void race_with_end_of_set(const char *name, void (*set_up)(void), void (*call)(void),
                                 void (*clean_up)(void))
{
    test_note("during %s, another thread destroys the set", name);
    race(set_up, call, close_set, clean_up);
    test_note("during weft_timers_destroy, another thread calls %s", name);
    race(set_up, close_set, call, clean_up);
}

GRADED_TEST(each_step_is_one_hold_of_the_lock, "4.2", 2,
            "Whenever you unlock, another thread may make any call. What do you still rely on?")
{
    open_set_and_find_its_lock();
    test_note("two threads create a timer");
    race(forget_reserves, create_one, create_another, check_both_have_room);
    test_note("during weft_timer_fire, another thread starts the timer and collects");
    race(make_collected, fire, start_and_collect, check_start_was_not_lost);
    test_note("during weft_timer_fire, another thread destroys the timer");
    race(make_collected, fire, destroy, NULL);
    test_note("during weft_timer_destroy, another thread fires the timer");
    race(make_collected, destroy, fire, NULL);
    test_note("during weft_timers_collect, another thread destroys the timer");
    race(make_pending, collect, destroy, fire_if_collected);
    test_note("two threads start the timer");
    race(make_pending, start_sooner, start_sooner, destroy);
    close_set();

    race_with_end_of_set("weft_timer_start", make_set_with_idle_timer, start_sooner, destroy);
    race_with_end_of_set("weft_timer_destroy", make_set_with_pending_timer, destroy, NULL);
    race_with_end_of_set("weft_timer_fire", make_set_with_doomed_timer, fire, NULL);
}

static atomic_int wins;

static void cancel(void)
{
    wins += weft_timer_cancel(timer) == 0;
}

static void refresh(void)
{
    weft_timer_refresh(timer);
}

static void reset(void)
{
    weft_timer_reset(timer, 0, WEFT_FROM_NOW);
}

static void collect_and_fire(void)
{
    advance_to(fake_now);
}

static void check_ended_once(void)
{
    collect_and_fire();
    if (wins + callbacks != 1)
        FAIL("the timer was started once, but %d cancels gave 0 and it fired %d times", wins,
             callbacks);
    wins = 0;
    destroy();
}

static bool was_cancelled;

static void make_due_again(void)
{
    was_cancelled = weft_timer_refresh(timer) == -ENOENT;
    start_sooner();
    collect();
}

static void check_due_again(void)
{
    fire_if_collected();
    if (was_cancelled && callbacks != 1)
        FAIL("the timer was started after it had been cancelled, and was not called back");
    destroy();
}

GRADED_TEST(a_change_asks_and_acts_in_one_hold, "4.3", 1,
            "If you unlock after asking whether the timer is pending, the answer may be old. "
            "The set's clock and on_change are safe to call only under the lock, too.")
{
    open_set_and_find_its_lock();
    test_note("during weft_timer_cancel, the timer fires");
    race(make_pending, cancel, collect_and_fire, check_ended_once);
    test_note("during weft_timer_refresh, another thread cancels");
    race(make_pending, refresh, cancel, check_ended_once);
    test_note("during weft_timer_reset, another thread cancels");
    race(make_pending, reset, cancel, check_ended_once);
    test_note("during weft_timer_cancel, another thread starts the timer");
    race(make_pending, cancel, make_due_again, check_due_again);
    close_set();

    race_with_end_of_set("weft_timer_cancel", make_set_with_pending_timer, cancel, destroy);
    race_with_end_of_set("weft_timer_refresh", make_set_with_pending_timer, refresh, destroy);
    race_with_end_of_set("weft_timer_reset", make_set_with_pending_timer, reset, destroy);
}

static weft_lifetime *owner;

static void make_collected_with_owner(void)
{
    CHECK_OK(weft_lifetime_create(&owner, NULL, NULL));
    timer = timer_calling(count_callback, NULL, &(weft_timer_options){.owner = owner});
    CHECK_OK(weft_timer_start(timer, 0));
    collect_one_at(fake_now);
}

static void destroy_with_owner(void)
{
    destroy();
    weft_lifetime_release(owner);
}

static void make_set_with_orphaned_timer(void)
{
    open_set_and_find_its_lock();
    CHECK_OK(weft_lifetime_create(&owner, NULL, NULL));
    weft_timer_options options = {.recurring = true, .owner = owner};
    timer = timer_calling(count_callback, NULL, &options);
    CHECK_OK(weft_timer_start(timer, 10));
    collect_one_at(10);
    weft_lifetime_release(owner);
}

GRADED_TEST(a_timer_watches_until_it_is_freed, "4.5", 1,
            "While weft_timer_fire is under way, another thread may destroy the timer, its owner "
            "or the set.")
{
    open_set_and_find_its_lock();
    test_note("during weft_timer_fire, another thread destroys the timer and its owner");
    race(make_collected_with_owner, fire, destroy_with_owner, NULL);
    close_set();

    race_with_end_of_set("weft_timer_fire for a dead owner", make_set_with_orphaned_timer, fire,
                         destroy);
}
