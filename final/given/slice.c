/* The time slice. A switch does not read the clock, so a slice is timed from the first time that
 * its task asks. */
#include "libc.h"

#include "waiting.h"

#define SLICE (2 * WEFT_MILLISECOND)

/* Most turns of a server make only this many hooked calls, and then need no clock at all. */
enum {
    FREE_HOOKED_CALLS = 2
};

static void yield_if_over(const weft__task *task, unsigned free_calls)
{
    weft__worker *worker = task->waiter.worker;
    weft__worker_extension *slice = &worker->extension;
    uint64_t turn = atomic_load_explicit(&worker->turns, memory_order_relaxed);
    if (slice->slice_turn != turn) {
        slice->slice_turn = turn;
        slice->slice_calls = 0;
        slice->slice_ends = 0;
    }
    if (slice->slice_calls < free_calls)
        slice->slice_calls++;
    else if (!slice->slice_ends)
        slice->slice_ends = weft__coarse_now() + SLICE;
    else if (weft__coarse_now() >= slice->slice_ends && task->extension.held_locks == 0)
        weft_yield();
}

void weft__on_hooked_call(void)
{
    yield_if_over(weft__here.task, FREE_HOOKED_CALLS);
}

int weft_maybe_yield(void)
{
    if (weft__here.task)
        yield_if_over(weft__here.task, 0);
    return weft_cancelled() ? -ECANCELED : 0;
}

/* A logger that writes to a file under a pthread mutex never parks, and is right on one worker. If
 * its slice ended there, the next task to log would block the worker for ever. So these hooks
 * count. */

static int taken(int error)
{
    if (weft__here.task && (error == 0 || error == EOWNERDEAD))
        weft__here.task->extension.held_locks++;
    return error;
}

static int released(int error)
{
    if (weft__here.task && error == 0 && weft__here.task->extension.held_locks > 0)
        weft__here.task->extension.held_locks--;
    return error;
}

#define COUNTED(name, type, count)            \
    WEFT__HOOK int name(type *lock)           \
    {                                         \
        return count(WEFT__LIBC(name)(lock)); \
    }

#define COUNTED_UNTIL(name, type)                                    \
    WEFT__HOOK int name(type *lock, const struct timespec *deadline) \
    {                                                                \
        return taken(WEFT__LIBC(name)(lock, deadline));              \
    }

#define COUNTED_BY_CLOCK(name, type)                                                  \
    WEFT__HOOK int name(type *lock, clockid_t clock, const struct timespec *deadline) \
    {                                                                                 \
        return taken(WEFT__LIBC(name)(lock, clock, deadline));                        \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
COUNTED(pthread_mutex_lock, pthread_mutex_t, taken)
COUNTED(pthread_mutex_trylock, pthread_mutex_t, taken)
COUNTED(pthread_mutex_unlock, pthread_mutex_t, released)
COUNTED(pthread_rwlock_rdlock, pthread_rwlock_t, taken)
COUNTED(pthread_rwlock_tryrdlock, pthread_rwlock_t, taken)
COUNTED(pthread_rwlock_wrlock, pthread_rwlock_t, taken)
COUNTED(pthread_rwlock_trywrlock, pthread_rwlock_t, taken)
COUNTED(pthread_rwlock_unlock, pthread_rwlock_t, released)
COUNTED(pthread_spin_lock, pthread_spinlock_t, taken)
COUNTED(pthread_spin_trylock, pthread_spinlock_t, taken)
COUNTED(pthread_spin_unlock, pthread_spinlock_t, released)
COUNTED_UNTIL(pthread_mutex_timedlock, pthread_mutex_t)
COUNTED_UNTIL(pthread_rwlock_timedrdlock, pthread_rwlock_t)
COUNTED_UNTIL(pthread_rwlock_timedwrlock, pthread_rwlock_t)
COUNTED_BY_CLOCK(pthread_mutex_clocklock, pthread_mutex_t)
COUNTED_BY_CLOCK(pthread_rwlock_clockrdlock, pthread_rwlock_t)
COUNTED_BY_CLOCK(pthread_rwlock_clockwrlock, pthread_rwlock_t)
// NOLINTEND(bugprone-macro-parentheses)
