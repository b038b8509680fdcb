// Watches the semaphore waits in which workers and plain threads sleep.
#ifndef TIMED_WAITS_H
#define TIMED_WAITS_H

#include <weft/sem.h>

#include "on_scheduler.h"

extern _Atomic weft_time last_timed_wait; // its deadline, or 0 before the first

// For the one thread that is waiting, which has nothing to do for about an hour.
static inline void check_sleeps_for_long(pid_t thread)
{
    check_does_not_poll(thread);
    weft_time deadline = last_timed_wait;
    if (deadline != 0 && deadline < weft_after(HOUR / 2))
        FAIL("the thread will wake long before its deadline, with nothing to do");
}

#endif
