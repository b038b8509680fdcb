// The wheel that given/timer_queue.c puts in front of the heap, against a set that has only the
// heap.
#include <weft/timer.h>

#include "harness.h"

enum {
    TIMERS = 300,
    EXACT = 0,
    EARLY = 1
};

static weft_time now;
static weft_timers *sets[2];
static weft_timer *timers[2][TIMERS];
static uint64_t firings[2]; // a hash of which timers fired, in order
static int changes[2];

static weft_time read_clock(void *unused)
{
    (void)unused;
    return now;
}

static void count_change(void *counter)
{
    ++*(int *)counter;
}

static void note_firing(void *arg)
{
    size_t index = (size_t)((weft_timer **)arg - timers[0]);
    firings[index / TIMERS] = firings[index / TIMERS] * 1000003 + index % TIMERS + 1;
}

static void create(int set, size_t i)
{
    weft_timer_options options = {.recurring = i % 8 == 0};
    CHECK_OK(weft_timer_create(&timers[set][i], sets[set], note_firing, &timers[set][i], &options));
}

static void open_sets(void)
{
    for (int set = EXACT; set <= EARLY; set++) {
        weft_timers_options options = {read_clock, count_change, &changes[set], set == EARLY};
        CHECK_OK(weft_timers_create(&sets[set], &options));
        for (size_t i = 0; i < TIMERS; i++)
            create(set, i);
    }
}

static void close_sets(void)
{
    for (int set = EXACT; set <= EARLY; set++) {
        for (size_t i = 0; i < TIMERS; i++)
            weft_timer_destroy(timers[set][i]);
        weft_timers_destroy(sets[set]);
    }
}

// From a millisecond to days, with many that are equal.
static weft_time random_length(unsigned magnitudes)
{
    return (weft_time)(1 + test_random_below(4)) << (20 + test_random_below(magnitudes));
}

static void change(int set, uint64_t what, size_t i, weft_time length)
{
    if (what == 0) {
        weft_timer_destroy(timers[set][i]);
        create(set, i);
    } else if (what == 1) {
        weft_timer_cancel(timers[set][i]);
    } else if (what == 2) {
        weft_timer_reset(timers[set][i], length, WEFT_FROM_START);
    } else {
        CHECK_OK(weft_timer_start(timers[set][i], length));
    }
}

static void fire_due(int set)
{
    for (weft_timer *due; weft_timers_collect(sets[set], &due, 1) == 1;)
        weft_timer_fire(due);
}

TEST(the_wheel_fires_what_the_heap_would_and_never_oversleeps)
{
    open_sets();
    weft_time alarm = WEFT_NEVER; // what a driver of the early set would be sleeping until
    for (size_t step = 0; step < scaled(200000, 10000); step++) {
        test_note("step %zu", step);
        uint64_t what = test_random_below(6);
        size_t i = test_random_below(TIMERS);
        weft_time length = random_length(28);
        changes[EARLY] = 0;
        change(EXACT, what, i, length);
        change(EARLY, what, i, length);
        if (changes[EARLY])
            alarm = weft_timers_next(sets[EARLY]);
        CHECK_LE(alarm, weft_timers_next(sets[EXACT]));
        if (test_random_below(20) == 0) {
            now += random_length(test_random_below(50) ? 12 : 26);
            fire_due(EXACT);
            fire_due(EARLY);
            alarm = weft_timers_next(sets[EARLY]);
            CHECK_GT(alarm, now);
        }
        CHECK_EQ(firings[EARLY], firings[EXACT]);
        CHECK_EQ(weft_timers_count(sets[EARLY]), weft_timers_count(sets[EXACT]));
    }
    CHECK_NE(firings[EARLY], 0);
    close_sets();
}

TEST(only_a_set_that_may_wake_early_remembers_a_cancelled_deadline)
{
    open_sets();
    for (int set = EXACT; set <= EARLY; set++) {
        CHECK_OK(weft_timer_start(timers[set][1], WEFT_SECOND));
        CHECK_OK(weft_timer_start(timers[set][2], 2 * WEFT_SECOND));
        CHECK_OK(weft_timer_cancel(timers[set][1]));
    }
    CHECK_EQ(weft_timers_next(sets[EXACT]), 2 * WEFT_SECOND);
    CHECK_EQ(weft_timers_next(sets[EARLY]), WEFT_SECOND);
    CHECK_OK(weft_timer_cancel(timers[EARLY][2]));
    CHECK_EQ(weft_timers_next(sets[EARLY]), WEFT_NEVER);
    close_sets();
}
