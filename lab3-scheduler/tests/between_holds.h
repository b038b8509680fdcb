/* Lets another thread in just after a call has released a lock. Lab 4's tests use this too. It
 * defines two wrappers, so only one file of a stage includes it.
 *
 * weft__lock and weft__unlock are inline, but call out when the lock is contended. So the lock is
 * made to look contended until the chosen moment. Code with another kind of lock is not stopped. */
#ifndef BETWEEN_HOLDS_H
#define BETWEEN_HOLDS_H

#include "lock.h"
#include "trap.h"

/* The last lock that a thread had to wait for. Making one wait is how a test finds a private lock.
 */
static weft__mutex *_Atomic contended_lock;

static __thread weft__mutex *rigged_lock;
static int unlocks_left;
static void (*waiting_rival)(void);

void __real_weft__lock_contended(weft__mutex *mutex);
void __real_weft__unlock_contended(weft__mutex *mutex);

void __wrap_weft__lock_contended(weft__mutex *mutex)
{
    if (mutex == rigged_lock) {
        mutex->state = WEFT__CONTENDED;
        return;
    }
    atomic_store_explicit(&contended_lock, mutex, memory_order_relaxed);
    __real_weft__lock_contended(mutex);
}

void __wrap_weft__unlock_contended(weft__mutex *mutex)
{
    if (mutex != rigged_lock) {
        __real_weft__unlock_contended(mutex);
    } else if (--unlocks_left > 0) {
        mutex->state = WEFT__LOCKED;
    } else {
        rigged_lock = NULL;
        start_rival(waiting_rival);
        let_rival_run();
    }
}

/* Calls first(), and has another thread call rival() when first() has released `lock` for the nth
 * time. If that never happens, calls rival() afterwards and gives false. `lock` may be NULL. */
static inline bool race_after_unlock(weft__mutex *lock, int nth, void (*first)(void),
                                     void (*rival)(void))
{
    rigged_lock = lock;
    unlocks_left = nth;
    waiting_rival = rival;
    if (lock)
        lock->state = WEFT__LOCKED;
    first();
    if (unlocks_left == 0) {
        join_rival();
        return true;
    }
    rigged_lock = NULL;
    if (lock)
        lock->state = WEFT__UNLOCKED;
    rival();
    return false;
}

#endif
