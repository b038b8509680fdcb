/* The fibers a, b and c, and steps that the tests of resume, transfer and reset all take with them.
 */
#ifndef THREE_FIBERS_H
#define THREE_FIBERS_H

#include <fenv.h>

#include "fiber_internal.h"
#include "fibers.h"

static weft_fiber *a, *b __attribute__((unused)), *c;

static inline void resume_a(void)
{
    CHECK_OK(weft_fiber_resume(a));
}

static inline void destroy_a(void *unused)
{
    (void)unused;
    weft_fiber_destroy(a);
}

static inline void create_c(void *unused)
{
    (void)unused;
    c = new_fiber(step, "c");
}

/* Lab 3 runs a fiber by a bare switch, so that it has no resumer. */
static inline void enter_a_by_hand(void)
{
    a->state = WEFT_FIBER_RUNNING;
    weft__fiber_switch(weft_fiber_main(), a);
}

static inline void leave_a_by_hand(void)
{
    a->state = WEFT_FIBER_READY;
    weft__fiber_switch(a, weft_fiber_main());
}

static inline void keep_errno_and_rounding(void *unused)
{
    (void)unused;
    CHECK_EQ(errno, 0);
    check_rounding(FE_TONEAREST);
    fesetround(FE_UPWARD);
    errno = EDOM;
    weft_fiber_yield();
    CHECK_EQ(errno, EDOM);
    check_rounding(FE_UPWARD);
}

static inline void run_a_beside_other_settings(void)
{
    fesetround(FE_DOWNWARD);
    for (int i = 0; i < 2; i++) {
        errno = ERANGE;
        resume_a();
        CHECK_EQ(errno, ERANGE);
        check_rounding(FE_DOWNWARD);
    }
    fesetround(FE_TONEAREST);
    CHECK_STATE(a, TERM);
}

#endif
