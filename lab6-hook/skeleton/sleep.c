/* The hooks that sleep. libc's sleep and usleep do not go through nanosleep's symbol, so each needs
 * a hook of its own. A sleep that succeeds leaves errno alone. */
#include "call.h"

#include "todo.h"

/* Parks until the deadline and returns 0, or returns -ECANCELED or -EINTR. A sleep has no way to
 * report any other failure of weft__sleep_interruptibly, so it then blocks the thread for the rest
 * of the time. */
int weft__hook_sleep_until(weft_time deadline)
{
    WEFT_TODO("6.3", deadline);
}

/* See nanosleep(2). A sleep that is cut short fails with that error and fills in `remaining`. */
WEFT__HOOK int nanosleep(const struct timespec *duration, struct timespec *remaining)
{
    if (!weft__hooked())
        return WEFT__LIBC(nanosleep)(duration, remaining);
    WEFT_TODO("6.3", duration, remaining);
}

/* See usleep(3). A second or more is allowed, as glibc allows it. */
WEFT__HOOK int usleep(useconds_t microseconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(usleep)(microseconds);
    WEFT_TODO("6.3", microseconds);
}

/* See sleep(3). A cancelled sleep returns the seconds that were left, rounded up. An
 * interrupted one rounds down, as glibc's does. */
WEFT__HOOK unsigned sleep(unsigned seconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(sleep)(seconds);
    WEFT_TODO("6.3", seconds);
}
