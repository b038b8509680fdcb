/* pthread rwlocks. libc keeps the lock, and threads wait in libc. A task only tries, and waits in
 * the table between tries. */
#include "locking.h"

#include <limits.h>

/* libc leaves these fields 0. */
#define WRITING_TASK(lock) ((lock)->__data.__pad2)
#define WAITING_WRITERS(lock) ((atomic_int *)&(lock)->__data.__pad3) /* see prefers_writers */

/* Readers wait at the lock's address, and are all woken. Writers wait here, and go one by one. */
static void *writers_of(pthread_rwlock_t *lock)
{
    return (char *)lock + 1;
}

static WEFT__COLD void wake_waiters(pthread_rwlock_t *lock)
{
    weft__table_wake(lock, INT_MAX);
    weft__table_wake(writers_of(lock), 1);
}

/* Then new readers stay behind a waiting writer, which libc cannot know of if it is a task. */
static bool prefers_writers(const pthread_rwlock_t *lock)
{
    return lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP &&
           !lock->__data.__shared;
}

static bool is_written_by_caller(const pthread_rwlock_t *lock)
{
    return WEFT__PEEK(lock->__data.__cur_writer) == weft__own_thread_id() &&
           WEFT__PEEK(WRITING_TASK(lock)) == weft__own_task_id();
}

/* glibc counts readers above three bits that concern writers. Processes share that word, so its
 * form cannot change, and adding a reader here saves a call. */
enum {
    WRITER_BITS = 7,
    ONE_READER = 8
};

WEFT__ALWAYS_INLINE bool add_reader(pthread_rwlock_t *lock)
{
#ifdef WEFT__TSAN /* which has to see every lock whose unlock it sees */
    (void)lock;
    return false;
#else
    atomic_int *word = (atomic_int *)&lock->__data.__readers;
    int was = atomic_load_explicit(word, memory_order_relaxed);
    return !(was & WRITER_BITS) && (unsigned)was < INT_MAX / 2 &&
           atomic_compare_exchange_strong(word, &was, was + ONE_READER);
#endif
}

WEFT__ALWAYS_INLINE int try_read(pthread_rwlock_t *lock)
{
    if (WEFT__UNLIKELY(*WAITING_WRITERS(lock)))
        return EBUSY;
    return WEFT__LIKELY(add_reader(lock)) ? 0 : WEFT__LIBC(pthread_rwlock_tryrdlock)(lock);
}

WEFT__ALWAYS_INLINE int record_writer(pthread_rwlock_t *lock, int error)
{
    if (!error)
        WEFT__POKE(WRITING_TASK(lock), weft__own_task_id());
    return error;
}

WEFT__ALWAYS_INLINE int try_write(pthread_rwlock_t *lock)
{
    return record_writer(lock, WEFT__LIBC(pthread_rwlock_trywrlock)(lock));
}

typedef struct request {
    weft__wait wait;
    pthread_rwlock_t *lock;
    bool writes;
    clockid_t clock;
    const struct timespec *time; /* may be NULL */
    int error;
} request;

static bool attempt(weft__wait *wait)
{
    request *it = WEFT__CONTAINER(wait, request, wait);
    it->error = it->writes ? try_write(it->lock) : try_read(it->lock);
    return it->error != EBUSY;
}

static int park(request *it)
{
    bool holds_readers_back = it->writes && prefers_writers(it->lock);
    atomic_int *writers = WAITING_WRITERS(it->lock);
    if (holds_readers_back)
        ++*writers;
    int error = weft__acquire(&it->wait);
    if (holds_readers_back && atomic_fetch_sub(writers, 1) == 1) {
        weft__futex_wake(writers, INT_MAX);
        weft__table_wake(it->lock, INT_MAX);
    }
    return error ? error : it->error;
}

static int block(const request *it)
{
    pthread_rwlock_t *lock = it->lock;
    for (int writers; !it->writes && (writers = *WAITING_WRITERS(lock));) {
        if (!weft__futex_wait(WAITING_WRITERS(lock), writers, false, NULL, it->wait.timeout))
            return ETIMEDOUT;
    }
    if (!it->time)
        return it->writes ? record_writer(lock, WEFT__LIBC(pthread_rwlock_wrlock)(lock))
                          : WEFT__LIBC(pthread_rwlock_rdlock)(lock);
    int error;
    if (it->clock == CLOCK_REALTIME)
        error = it->writes ? WEFT__LIBC(pthread_rwlock_timedwrlock)(lock, it->time)
                           : WEFT__LIBC(pthread_rwlock_timedrdlock)(lock, it->time);
    else
        error = it->writes ? WEFT__LIBC(pthread_rwlock_clockwrlock)(lock, it->clock, it->time)
                           : WEFT__LIBC(pthread_rwlock_clockrdlock)(lock, it->clock, it->time);
    /* While it waited, it may have kept tasks out. */
    if (error)
        wake_waiters(lock);
    return it->writes ? record_writer(lock, error) : error;
}

static WEFT__COLD int wait_for(pthread_rwlock_t *lock, bool writes, clockid_t clock,
                               const struct timespec *time, const void *caller)
{
    if (is_written_by_caller(lock))
        return EDEADLK;
    request it = {{.address = writes ? writers_of(lock) : lock,
                   .reason = writes ? "pthread_rwlock_wrlock" : "pthread_rwlock_rdlock",
                   .timeout = weft__timeout_at(clock, time),
                   .attempt = attempt,
                   .polls = lock->__data.__shared},
                  .lock = lock,
                  .writes = writes,
                  .clock = clock,
                  .time = time};
    return weft__parks_for_lock(lock, caller) ? park(&it) : block(&it);
}

WEFT__ALWAYS_INLINE int take(pthread_rwlock_t *lock, bool writes, clockid_t clock,
                             const struct timespec *time, const void *caller)
{
    if (!weft__is_timeout(clock, time))
        return EINVAL;
    weft__take_turns(lock, caller);
    int error = writes ? try_write(lock) : try_read(lock);
    return WEFT__LIKELY(error != EBUSY) ? error : wait_for(lock, writes, clock, time, caller);
}

#define LOCK_HOOKS(side, writes)                                                             \
    WEFT__HOOK int pthread_rwlock_##side##lock(pthread_rwlock_t *lock)                       \
    {                                                                                        \
        return take(lock, writes, CLOCK_REALTIME, NULL, WEFT__CALLER);                       \
    }                                                                                        \
    WEFT__HOOK int pthread_rwlock_timed##side##lock(pthread_rwlock_t *lock,                  \
                                                    const struct timespec *time)             \
    {                                                                                        \
        return take(lock, writes, CLOCK_REALTIME, time, WEFT__CALLER);                       \
    }                                                                                        \
    WEFT__HOOK int pthread_rwlock_clock##side##lock(pthread_rwlock_t *lock, clockid_t clock, \
                                                    const struct timespec *time)             \
    {                                                                                        \
        return take(lock, writes, clock, time, WEFT__CALLER);                                \
    }                                                                                        \
    WEFT__HOOK int pthread_rwlock_try##side##lock(pthread_rwlock_t *lock)                    \
    {                                                                                        \
        int error = writes ? try_write(lock) : try_read(lock);                               \
        if (error == EBUSY)                                                                  \
            weft__try_failed(lock, WEFT__CALLER);                                            \
        return error;                                                                        \
    }

LOCK_HOOKS(rd, false)
LOCK_HOOKS(wr, true)

WEFT__HOOK int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    int error = WEFT__LIBC(pthread_rwlock_unlock)(lock);
    if (weft__may_have_waiters(lock))
        wake_waiters(lock);
    return error;
}
