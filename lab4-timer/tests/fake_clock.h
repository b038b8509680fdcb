// A set of timers on a clock that the test moves by hand, so that nothing here sleeps.
#ifndef FAKE_CLOCK_H
#define FAKE_CLOCK_H

#include <stdatomic.h>

#include <weft/timer.h>

#include "harness.h"

extern weft_timers *set;
extern _Atomic weft_time fake_now;
extern atomic_int changes; // calls of on_change

// Makes `set`, at time 0 and with no changes.
void open_set(void);

// Destroys every timer that came from `named`, and then the set. If the clock or on_change is
// called after that, the test fails.
void close_set(void);

// A timer, not started, whose callback adds `name` to what advance_to returns.
weft_timer *named(const char *name, const weft_timer_options *options);

// The same, one-shot and started.
weft_timer *started(const char *name, weft_time period);

// A timer of `set` that the caller destroys.
weft_timer *timer_calling(weft_fn fn, void *arg, const weft_timer_options *options);

// The callback of `named`, and the names that it has been given since the last look.
void record_name(void *name);
const char *names_fired(void);

// Moves the clock, collects and fires all that is due, and returns names_fired().
const char *advance_to(weft_time time);

// Moves the clock and collects the one timer that must then be due. The caller fires it.
weft_timer *collect_one_at(weft_time time);

// Which calls the model test makes. Each level includes those before it.
enum model_level {
    MODEL_BASIC,
    MODEL_CHANGES,
    MODEL_RECURRING
};

void compare_with_model(enum model_level level);

static const weft_timer_options RECURRING = {.recurring = true};

#endif
