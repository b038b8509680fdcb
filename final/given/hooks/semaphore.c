/* POSIX semaphores. libc keeps the count, and threads wait in libc. A task only tries, and waits in
 * the table between tries. */
#include "locking.h"

#include <semaphore.h>

/* glibc's semaphore is a 64-bit count, and then an int that is not 0 if processes may share it. */
static bool is_shared(const sem_t *semaphore)
{
    return ((const int *)semaphore)[2] != 0;
}

static bool attempt(weft__wait *wait)
{
    return WEFT__LIBC(sem_trywait)(wait->address) == 0;
}

static int block(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    if (!time)
        return WEFT__LIBC(sem_wait)(semaphore);
    return clock == CLOCK_REALTIME ? WEFT__LIBC(sem_timedwait)(semaphore, time)
                                   : WEFT__LIBC(sem_clockwait)(semaphore, clock, time);
}

static WEFT__COLD int wait_for_unit(sem_t *semaphore, clockid_t clock, const struct timespec *time,
                                    const void *caller)
{
    if (!weft__parks_for_event(semaphore, caller))
        return block(semaphore, clock, time);
    weft__wait wait = {semaphore,
                       "sem_wait",
                       weft__timeout_at(clock, time),
                       .attempt = attempt,
                       .polls = is_shared(semaphore),
                       .interruptible = true};
    int result;
    do
        result = weft__table_wait(&wait);
    while (result > 0);
    return (int)weft__to_libc(result, errno);
}

WEFT__ALWAYS_INLINE int take_unit(sem_t *semaphore, clockid_t clock, const struct timespec *time,
                                  const void *caller)
{
    if (!weft__here.task || !weft__is_timeout(clock, time))
        return block(semaphore, clock, time);
    weft__take_turns(semaphore, caller);
    int saved = *weft__fibers.errno_address;
    if (WEFT__LIKELY(WEFT__LIBC(sem_trywait)(semaphore) == 0))
        return 0;
    errno = saved;
    return wait_for_unit(semaphore, clock, time, caller);
}

WEFT__HOOK int sem_wait(sem_t *semaphore)
{
    return take_unit(semaphore, CLOCK_REALTIME, NULL, WEFT__CALLER);
}

WEFT__HOOK int sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
    return take_unit(semaphore, CLOCK_REALTIME, time, WEFT__CALLER);
}

WEFT__HOOK int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    return take_unit(semaphore, clock, time, WEFT__CALLER);
}

WEFT__HOOK int sem_trywait(sem_t *semaphore)
{
    int result = WEFT__LIBC(sem_trywait)(semaphore);
    if (result)
        weft__try_failed(semaphore, WEFT__CALLER);
    return result;
}

WEFT__HOOK int sem_post(sem_t *semaphore)
{
    int result = WEFT__LIBC(sem_post)(semaphore);
    weft__table_wake(semaphore, 1);
    return result;
}
