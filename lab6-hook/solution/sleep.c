/* The hooks that sleep. libc's sleep and usleep do not go through nanosleep's symbol, so each needs
 * a hook of its own. A sleep that succeeds leaves errno alone. */
#include "call.h"

#include "todo.h"

/* Parks until the deadline and returns 0, or returns -ECANCELED or -EINTR. A sleep has no way to
 * report any other failure of weft__sleep_interruptibly, so it then blocks the thread for the rest
 * of the time. */
int weft__hook_sleep_until(weft_time deadline)
{
    // BEGIN TASK 6.3
    int result = weft__sleep_interruptibly(deadline);
    if (result == 0 || result == -ECANCELED || result == -EINTR)
        return result;
    struct timespec until = weft__to_timespec(deadline);
    while (WEFT__SYSCALL(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &until) == -EINTR)
        continue;
    return 0;
    // END TASK
}

/* See nanosleep(2). A sleep that is cut short fails with that error and fills in `remaining`. */
WEFT__HOOK int nanosleep(const struct timespec *duration, struct timespec *remaining)
{
    if (!weft__hooked())
        return WEFT__LIBC(nanosleep)(duration, remaining);
    // BEGIN TASK 6.3
    int saved = errno;
    if (!duration)
        return (int)weft__to_libc(-EFAULT, saved);
    if (duration->tv_sec < 0 || duration->tv_nsec < 0 || duration->tv_nsec >= WEFT_SECOND)
        return (int)weft__to_libc(-EINVAL, saved);
    weft_time deadline = weft_after(weft__from_seconds(duration->tv_sec, duration->tv_nsec));
    int result = weft__hook_sleep_until(deadline);
    if (result && remaining)
        *remaining = weft__to_timespec(deadline - weft_now());
    return (int)weft__to_libc(result, saved);
    // END TASK
}

/* See usleep(3). A second or more is allowed, as glibc allows it. */
WEFT__HOOK int usleep(useconds_t microseconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(usleep)(microseconds);
    // BEGIN TASK 6.3
    struct timespec duration = weft__to_timespec(microseconds * WEFT_MICROSECOND);
    return nanosleep(&duration, NULL);
    // END TASK
}

/* See sleep(3). A cancelled sleep returns the seconds that were left, rounded up. An
 * interrupted one rounds down, as glibc's does. */
WEFT__HOOK unsigned sleep(unsigned seconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(sleep)(seconds);
    // BEGIN TASK 6.3
    struct timespec remaining = {0};
    nanosleep(&(struct timespec){.tv_sec = seconds}, &remaining);
    return (unsigned)remaining.tv_sec + (remaining.tv_nsec > 0 && errno != EINTR);
    // END TASK
}
