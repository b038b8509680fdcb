/* A four-byte mutex for the short critical sections of later labs. All zero is unlocked, so it
 * needs no set-up, cannot fail and needs no clean-up. Never switch fibers while holding one. */
#ifndef WEFT__LOCK_H
#define WEFT__LOCK_H

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "util.h"

enum {
    WEFT__UNLOCKED,
    WEFT__LOCKED,
    WEFT__CONTENDED
};

typedef struct weft__mutex {
    atomic_int state;
} weft__mutex;

void weft__lock_contended(weft__mutex *mutex);
void weft__unlock_contended(weft__mutex *mutex);

static inline bool weft__try_lock(weft__mutex *mutex)
{
    int expected = WEFT__UNLOCKED;
    return atomic_compare_exchange_strong_explicit(&mutex->state, &expected, WEFT__LOCKED,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void weft__lock(weft__mutex *mutex)
{
    if (WEFT__UNLIKELY(!weft__try_lock(mutex)))
        weft__lock_contended(mutex);
}

static inline void weft__unlock(weft__mutex *mutex)
{
    int was = atomic_exchange_explicit(&mutex->state, WEFT__UNLOCKED, memory_order_release);
    if (WEFT__UNLIKELY(was == WEFT__CONTENDED))
        weft__unlock_contended(mutex);
}

#endif
