/* A mutex that is always handed to the first waiter. */
#include <stdlib.h>

#include <weft/sync.h>

#include "waiting.h"

struct weft_mutex {
    weft__mutex lock;
    uintptr_t holder;
    weft__waitlist waiters;
};

int weft_mutex_create(weft_mutex **out)
{
    return (*out = calloc(1, sizeof **out)) ? 0 : -ENOMEM;
}

void weft_mutex_destroy(weft_mutex *mutex)
{
    if (mutex)
        weft__check_unused(&mutex->lock, &mutex->waiters, "mutex");
    free(mutex);
}

int weft_mutex_try_lock(weft_mutex *mutex)
{
    uintptr_t me = weft__caller_id();
    weft__lock(&mutex->lock);
    bool is_free = !mutex->holder;
    if (is_free)
        mutex->holder = me;
    weft__unlock(&mutex->lock);
    return is_free ? 0 : -EBUSY;
}

int weft_mutex_lock_until(weft_mutex *mutex, weft_time deadline)
{
    uintptr_t me = weft__caller_id();
    weft__lock(&mutex->lock);
    uintptr_t holder = mutex->holder;
    if (holder && holder != me) {
        void *id = (void *)me;
        return weft__wait_in(&mutex->waiters, &mutex->lock, &id, "locking", deadline);
    }
    mutex->holder = me;
    weft__unlock(&mutex->lock);
    return holder ? -EDEADLK : 0;
}

int weft_mutex_lock(weft_mutex *mutex)
{
    return weft_mutex_lock_until(mutex, WEFT_NEVER);
}

int weft_mutex_unlock(weft_mutex *mutex)
{
    uintptr_t me = weft__caller_id();
    weft__lock(&mutex->lock);
    if (mutex->holder != me) {
        weft__unlock(&mutex->lock);
        return -EPERM;
    }
    weft__wait_node *next = weft__waitlist_claim(&mutex->waiters);
    mutex->holder = next ? (uintptr_t)next->data : 0;
    weft__unlock(&mutex->lock);
    weft__deliver_to(next, 0);
    return 0;
}
