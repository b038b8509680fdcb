/* Tells a thread that sleeps from one that polls. Later stages' tests use this too. */
#ifndef POLLING_H
#define POLLING_H

#include <weft/clock.h>

#include "harness.h"

/* Fails if the thread wakes by itself to look for work. A slow machine cannot make it fail. */
static inline void check_does_not_poll(pid_t thread)
{
    wait_until_asleep(thread);
    long before = thread_sleep_count(thread);
    test_sleep_ns(60 * WEFT_MILLISECOND);
    long wake_ups = thread_sleep_count(thread) - before;
    if (!under_valgrind()) /* where waiting for a turn counts as a sleep */
        CHECK_LE(wake_ups, 3);
}

#endif
