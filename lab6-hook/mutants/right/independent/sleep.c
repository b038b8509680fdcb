/* The hooks that sleep. */
#include "call.h"

#include <weft/sleep.h>

#include "sys.h"

int weft__hook_sleep_until(weft_time deadline)
{
    int error = weft_sleep_until(deadline);
    if (error == 0 || error == -ECANCELED)
        return error;
    struct timespec until = weft__to_timespec(deadline);
    while (weft_now() < deadline)
        WEFT__SYSCALL(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    return 0;
}

/* Sets *left only if it is cancelled. */
static int sleep_for(weft_time duration, weft_time *left)
{
    int saved = errno;
    weft_time start = weft_now();
    int error = weft__hook_sleep_until(weft__time_add(start, duration));
    if (error) {
        weft_time slept = weft_now() - start;
        *left = slept < duration ? duration - slept : 0;
    }
    return (int)weft__to_libc(error, saved);
}

WEFT__HOOK int nanosleep(const struct timespec *duration, struct timespec *remaining)
{
    if (!weft__hooked())
        return WEFT__LIBC(nanosleep)(duration, remaining);
    if (!duration)
        return (int)weft__to_libc(-EFAULT, 0);
    if (duration->tv_sec < 0 || duration->tv_nsec < 0 || duration->tv_nsec >= WEFT_SECOND)
        return (int)weft__to_libc(-EINVAL, 0);
    weft_time left = 0;
    int result = sleep_for(weft__from_seconds(duration->tv_sec, duration->tv_nsec), &left);
    if (result && remaining)
        *remaining = weft__to_timespec(left);
    return result;
}

WEFT__HOOK int usleep(useconds_t microseconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(usleep)(microseconds);
    weft_time left;
    return sleep_for(microseconds * WEFT_MICROSECOND, &left);
}

WEFT__HOOK unsigned sleep(unsigned seconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(sleep)(seconds);
    weft_time left = 0;
    sleep_for(seconds * WEFT_SECOND, &left);
    return (unsigned)((left + WEFT_SECOND - 1) / WEFT_SECOND);
}
