/* clock_nanosleep. Weft's timers run on CLOCK_MONOTONIC; the other clocks can jump against it. */
#include "query.h"

/* How long a jump of the clock can go unnoticed. */
#define CLOCK_RECHECK WEFT_SECOND

static weft_time time_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return weft__from_seconds(now.tv_sec, now.tv_nsec);
}

static int sleep_until_on(clockid_t clock, weft_time end)
{
    if (clock == CLOCK_MONOTONIC)
        return weft__hook_sleep_until(end);
    int result;
    do {
        weft_time length = weft__time_min(end - time_on(clock), CLOCK_RECHECK);
        result = weft__hook_sleep_until(weft_after(length));
    } while (result == 0 && time_on(clock) < end);
    return result;
}

/* Not the clocks that count CPU time, nor those that wake the machine. */
static bool counts_real_time(clockid_t clock)
{
    return clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME ||
           clock == CLOCK_TAI;
}

/* It returns an error number, and leaves errno alone. */
WEFT__HOOK int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                               struct timespec *remaining)
{
    if (!weft__hooked() || !counts_real_time(clock) || !time || !weft__timeout_is_valid(time))
        return WEFT__LIBC(clock_nanosleep)(clock, flags, time, remaining);
    int saved = errno;
    bool relative = !(flags & TIMER_ABSTIME);
    weft_time end = weft__from_seconds(time->tv_sec, time->tv_nsec);
    /* Setting the wall clock does not change a relative sleep. */
    if (relative && clock != CLOCK_BOOTTIME)
        clock = CLOCK_MONOTONIC;
    if (relative)
        end = weft__time_add(time_on(clock), end);
    int result = sleep_until_on(clock, end);
    if (result && relative && remaining)
        *remaining = weft__to_timespec(end - time_on(clock));
    errno = saved;
    return -result;
}
