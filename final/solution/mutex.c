/* The mutex. <weft/sync.h> has the full contracts, and given/waiting.h the helpers.
 *
 * One lock, one holder and one wait list, with unlock handing the mutex to the first waiter, would
 * be right, and you may write that. The struct below is for a faster one. Without waiters it takes
 * one atomic step. With them, unlock frees the mutex and wakes one to try, so a task that is
 * running need not wait for one that is not. */
#include <stdlib.h>

#include <weft/sync.h>

#include "todo.h"
#include "waiting.h"

/* Yours to change. */
struct weft_mutex {
    /* The holder's weft__caller_id(), or 0; plus 1 if unlock has to look at the lists. */
    _Atomic uintptr_t state;

    weft__mutex lock; /* guards the rest */
    weft__waitlist waiters;
    weft__waitlist passed_over; /* was woken, and found it taken again */
    weft_time hand_over_at;     /* when that one has waited long enough, or 0 */
    bool one_is_awake;          /* has been woken, and has yet to try */
};

// BEGIN TASK 7.5
enum {
    CONTENDED = 1
};

/* What a waiter is woken with. */
enum {
    TRY_AGAIN,
    HANDED_OVER
};

/* A waiter that has been passed over for this long is handed the mutex. */
#define PATIENCE WEFT_MILLISECOND

static bool change(weft_mutex *mutex, uintptr_t from, uintptr_t to)
{
    return atomic_compare_exchange_strong(&mutex->state, &from, to);
}

static uintptr_t holder(const weft_mutex *mutex)
{
    return mutex->state & ~(uintptr_t)CONTENDED;
}

/* With the lock held. Either way it leaves the mark, since others may be waiting. */
static bool take_or_mark(weft_mutex *mutex, uintptr_t self)
{
    for (;;) {
        uintptr_t state = mutex->state;
        if (change(mutex, state, (state ? state : self) | CONTENDED))
            return state == 0;
    }
}

static int wait_for_turn(weft_mutex *mutex, uintptr_t self, weft_time deadline)
{
    for (bool woken = false;; woken = true) {
        weft__lock(&mutex->lock);
        mutex->one_is_awake &= !woken;
        if (take_or_mark(mutex, self)) {
            if (woken)
                mutex->hand_over_at = 0;
            weft__unlock(&mutex->lock);
            return 0;
        }
        if (woken && !mutex->hand_over_at)
            mutex->hand_over_at = weft_after(PATIENCE);
        void *id = (void *)self; // NOLINT(performance-no-int-to-ptr)
        weft__waitlist *list = woken ? &mutex->passed_over : &mutex->waiters;
        int result = weft__wait_in(list, &mutex->lock, &id, "mutex", deadline);
        if (result != TRY_AGAIN)
            return result == HANDED_OVER ? 0 : result;
    }
}

/* Only one waiter is awake at a time, which keeps them in order. It puts the mark back. */
static void unlock_and_wake(weft_mutex *mutex)
{
    weft__lock(&mutex->lock);
    weft__wait_node *next = weft__waitlist_claim(&mutex->passed_over);
    bool hand_over = next && weft_now() >= mutex->hand_over_at;
    if (!next && !mutex->one_is_awake)
        next = weft__waitlist_claim(&mutex->waiters);
    if (hand_over)
        mutex->hand_over_at = 0;
    else if (next)
        mutex->one_is_awake = true;
    mutex->state = hand_over ? (uintptr_t)next->data | CONTENDED : 0;
    weft__unlock(&mutex->lock);
    weft__deliver_to(next, hand_over ? HANDED_OVER : TRY_AGAIN);
}
// END TASK

/* It starts unlocked. */
int weft_mutex_create(weft_mutex **out)
{
    // BEGIN TASK 7.5
    weft_mutex *mutex = calloc(1, sizeof *mutex);
    if (!mutex)
        return -ENOMEM;
    *out = mutex;
    return 0;
    // END TASK
}

/* Uses weft__check_unused, with the word "mutex". NULL is allowed. */
void weft_mutex_destroy(weft_mutex *mutex)
{
    // BEGIN TASK 7.5
    if (!mutex)
        return;
    weft__check_unused(&mutex->lock, &mutex->waiters, "mutex");
    weft__check_unused(&mutex->lock, &mutex->passed_over, "mutex");
    free(mutex);
    // END TASK
}

/* -EBUSY if anybody holds it, the caller included. */
int weft_mutex_try_lock(weft_mutex *mutex)
{
    // BEGIN TASK 7.5
    return change(mutex, 0, weft__caller_id()) ? 0 : -EBUSY;
    // END TASK
}

/* -EDEADLK if the caller holds it. A waiter that gives up must not leave the others asleep. */
int weft_mutex_lock_until(weft_mutex *mutex, weft_time deadline)
{
    // BEGIN TASK 7.5
    uintptr_t self = weft__caller_id();
    if (change(mutex, 0, self))
        return 0;
    return holder(mutex) == self ? -EDEADLK : wait_for_turn(mutex, self, deadline);
    // END TASK
}

int weft_mutex_lock(weft_mutex *mutex)
{
    return weft_mutex_lock_until(mutex, WEFT_NEVER);
}

/* -EPERM if the caller does not hold it. It never switches. */
int weft_mutex_unlock(weft_mutex *mutex)
{
    // BEGIN TASK 7.5
    uintptr_t self = weft__caller_id();
    if (change(mutex, self, 0))
        return 0;
    if (holder(mutex) != self)
        return -EPERM;
    unlock_and_wake(mutex);
    return 0;
    // END TASK
}
