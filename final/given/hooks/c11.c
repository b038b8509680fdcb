/* <threads.h>. Its types are the pthread ones, but libc would use them from the inside. */
#include "mutex.h"

#include <threads.h>

static int outcome(int error)
{
    switch (error) {
    case 0:
        return thrd_success;
    case EBUSY:
        return thrd_busy;
    case ETIMEDOUT:
        return thrd_timedout;
    default:
        return thrd_error;
    }
}

WEFT__HOOK int mtx_lock(mtx_t *mutex)
{
    return outcome(weft__mutex_lock((void *)mutex, CLOCK_REALTIME, NULL, WEFT__CALLER));
}

WEFT__HOOK int mtx_timedlock(mtx_t *mutex, const struct timespec *time)
{
    return outcome(weft__mutex_lock((void *)mutex, CLOCK_REALTIME, time, WEFT__CALLER));
}

WEFT__HOOK int mtx_trylock(mtx_t *mutex)
{
    return outcome(weft__mutex_trylock((void *)mutex, WEFT__CALLER));
}

WEFT__HOOK int mtx_unlock(mtx_t *mutex)
{
    return outcome(pthread_mutex_unlock((void *)mutex));
}

WEFT__HOOK int cnd_wait(cnd_t *cond, mtx_t *mutex)
{
    return outcome(
        weft__cond_wait((void *)cond, (void *)mutex, CLOCK_REALTIME, NULL, WEFT__CALLER));
}

WEFT__HOOK int cnd_timedwait(cnd_t *cond, mtx_t *mutex, const struct timespec *time)
{
    return outcome(
        weft__cond_wait((void *)cond, (void *)mutex, CLOCK_REALTIME, time, WEFT__CALLER));
}

WEFT__HOOK int cnd_signal(cnd_t *cond)
{
    return outcome(pthread_cond_signal((void *)cond));
}

WEFT__HOOK int cnd_broadcast(cnd_t *cond)
{
    return outcome(pthread_cond_broadcast((void *)cond));
}

WEFT__HOOK void call_once(once_flag *flag, void (*routine)(void))
{
    weft__once(&flag->__data, routine, WEFT__CALLER);
}

WEFT__HOOK int thrd_join(thrd_t thread, int *result)
{
    void *returned;
    int error = weft__join(thread, &returned, CLOCK_REALTIME, NULL, WEFT__CALLER);
    if (!error && result)
        *result = (int)(intptr_t)returned;
    return outcome(error);
}

WEFT__HOOK void thrd_yield(void)
{
    weft__sched_yield(WEFT__CALLER);
}
