/* Short ways to make fibers and to record the order in which they run. */
#ifndef FIBERS_H
#define FIBERS_H

#include <signal.h>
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

/* No fiber that was shown to this function before had the same id. */
static inline void check_id_is_new(const weft_fiber *fiber)
{
    static uint64_t seen[4096];
    static size_t count;
    uint64_t id = weft_fiber_id(fiber);
    CHECK_NE(id, 0);
    for (size_t i = 0; i < count; i++)
        if (seen[i] == id)
            FAIL("the id %llu has been used twice", (unsigned long long)id);
    CHECK_LT(count, sizeof seen / sizeof *seen);
    seen[count++] = id;
}

/* function(arg) aborts the program, saying that the fiber of this name is running. */
static inline void check_aborts_as_running(weft_fn function, void *arg, const char *name)
{
    struct child_result child;
    run_in_child(&child, function, arg);
    CHECK_EQ(child.signal, SIGABRT);
    CHECK_CONTAINS(child.output, name);
    CHECK_CONTAINS(child.output, "running");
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
