/* pthread mutexes, for the hooks that are built on them. Each returns 0 or an errno value. */
#ifndef WEFT__MUTEX_H
#define WEFT__MUTEX_H

#include "locking.h"

/* What glibc keeps in a mutex's `__kind`. Programs have the types compiled into them, in their
 * initialisers, and processes share the rest, so neither can change. */
enum {
    WEFT__MUTEX_TYPE = 3,
    WEFT__MUTEX_ROBUST = 16,
    WEFT__MUTEX_INHERITS_PRIORITY = 32,
    WEFT__MUTEX_HAS_CEILING = 64,
    WEFT__MUTEX_SHARED = 128,
    WEFT__MUTEX_SET_TO_NORMAL = 512 /* by pthread_mutexattr_settype */
};

/* Whether the kernel or another process has a part in it. Then only libc changes it. */
static inline bool weft__mutex_is_libcs(const pthread_mutex_t *mutex)
{
    return WEFT__PEEK(mutex->__data.__kind) & (WEFT__MUTEX_ROBUST | WEFT__MUTEX_INHERITS_PRIORITY |
                                               WEFT__MUTEX_HAS_CEILING | WEFT__MUTEX_SHARED);
}

static inline int weft__mutex_type(const pthread_mutex_t *mutex)
{
    return WEFT__PEEK(mutex->__data.__kind) & WEFT__MUTEX_TYPE;
}

static inline bool weft__mutex_checks_owner(const pthread_mutex_t *mutex)
{
    int type = weft__mutex_type(mutex);
    return type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
}

/* mutex.c. `time` may be NULL. */
int weft__mutex_lock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time,
                     const void *caller);
int weft__mutex_trylock(pthread_mutex_t *mutex, const void *caller);

/* thread_owned.c: the same for a mutex that is libc's. */
int weft__libcs_mutex_lock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time,
                           const void *caller);
int weft__libcs_mutex_lock_for_ever(pthread_mutex_t *mutex, const void *caller);
int weft__libcs_mutex_trylock(pthread_mutex_t *mutex);
int weft__libcs_mutex_unlock(pthread_mutex_t *mutex);

/* cond.c, once.c and polled.c, for c11.c. */
int weft__cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                    const struct timespec *time, const void *caller);
void weft__once(pthread_once_t *once, void (*routine)(void), const void *caller);
int weft__join(pthread_t thread, void **result, clockid_t clock, const struct timespec *time,
               const void *caller);
int weft__sched_yield(const void *caller);

#endif
