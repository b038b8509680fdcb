/* Short ways to make fibers and to record the order in which they run. */
#ifndef FIBERS_H
#define FIBERS_H

#include <string.h>

#include <weft/fiber.h>

#include "probes.h"

#define CHECK_STATE(fiber, state) CHECK_EQ(weft_fiber_get_state(fiber), WEFT_FIBER_##state)

static inline weft_fiber *new_fiber(weft_fn fn, void *arg)
{
    weft_fiber *fiber = NULL;
    CHECK_OK(weft_fiber_create(&fiber, fn, arg, NULL));
    return fiber;
}

/* Runs a fiber that has no yield left to make, and destroys it. */
static inline void finish_fiber(weft_fiber *fiber)
{
    CHECK_OK(weft_fiber_resume(fiber));
    CHECK_STATE(fiber, TERM);
    weft_fiber_destroy(fiber);
}

static inline char *trail(void)
{
    static char steps[64];
    return steps;
}

/* Adds a string to the trail. It also serves as a fiber's function. */
static inline void step(void *text)
{
    CHECK_LT(strlen(trail()) + strlen(text), 64);
    strcat(trail(), text);
}

static inline void step_twice(void *text)
{
    step(text);
    weft_fiber_yield();
    step(text);
}

#endif
