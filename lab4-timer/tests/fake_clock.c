#include "fake_clock.h"

#include <string.h>

enum {
    MOST_TIMERS = 32
};

weft_timers *set;
_Atomic weft_time fake_now;
atomic_int changes;

static weft_timer *made[MOST_TIMERS];
static size_t made_count;
static char names[128];
static bool is_closed;

static void check_may_use_options(void *arg)
{
    CHECK_PTR_EQ(arg, &set);
    if (is_closed)
        FAIL("a function from the set's options was called after weft_timers_destroy had returned");
}

static weft_time read_clock(void *arg)
{
    check_may_use_options(arg);
    return fake_now;
}

static void count_change(void *arg)
{
    check_may_use_options(arg);
    changes++;
}

void open_set(void)
{
    fake_now = 0;
    changes = 0;
    is_closed = false;
    weft_timers_options options = {.now = read_clock, .on_change = count_change, .arg = &set};
    CHECK_OK(weft_timers_create(&set, &options));
}

void close_set(void)
{
    while (made_count > 0)
        weft_timer_destroy(made[--made_count]);
    weft_timers_destroy(set);
    is_closed = true;
}

void record_name(void *name)
{
    if (strlen(names) + strlen(name) >= sizeof names)
        FAIL("the callbacks do not stop: %s", names);
    strcat(names, name);
}

const char *names_fired(void)
{
    static char copy[sizeof names];
    strcpy(copy, names);
    names[0] = '\0';
    return copy;
}

weft_timer *timer_calling(weft_fn fn, void *arg, const weft_timer_options *options)
{
    weft_timer *timer;
    CHECK_OK(weft_timer_create(&timer, set, fn, arg, options));
    return timer;
}

weft_timer *named(const char *name, const weft_timer_options *options)
{
    CHECK_LT(made_count, MOST_TIMERS);
    return made[made_count++] = timer_calling(record_name, (void *)name, options);
}

weft_timer *started(const char *name, weft_time period)
{
    weft_timer *timer = named(name, NULL);
    CHECK_OK(weft_timer_start(timer, period));
    return timer;
}

const char *advance_to(weft_time time)
{
    fake_now = time;
    weft_timer *due[MOST_TIMERS];
    size_t count = weft_timers_collect(set, due, MOST_TIMERS);
    for (size_t i = 0; i < count; i++)
        weft_timer_fire(due[i]);
    return names_fired();
}

weft_timer *collect_one_at(weft_time time)
{
    fake_now = time;
    weft_timer *due[2];
    CHECK_EQ(weft_timers_collect(set, due, 2), 1);
    return due[0];
}
