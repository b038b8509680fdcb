/* Condition variables. */
#include <stdlib.h>

#include <weft/sync.h>

#include "waiting.h"

struct weft_cond {
    weft__mutex lock;
    weft__waitlist waiters;
};

int weft_cond_create(weft_cond **out)
{
    return (*out = calloc(1, sizeof **out)) ? 0 : -ENOMEM;
}

void weft_cond_destroy(weft_cond *cond)
{
    if (cond)
        weft__check_unused(&cond->lock, &cond->waiters, "condition variable");
    free(cond);
}

int weft_cond_wait_until(weft_cond *cond, weft_mutex *mutex, weft_time deadline)
{
    weft__lock(&cond->lock);
    int result = weft_mutex_unlock(mutex);
    if (result) {
        weft__unlock(&cond->lock);
        return result;
    }
    result = weft__wait_in(&cond->waiters, &cond->lock, NULL, "signal", deadline);
    bool was_shielded = weft_shield(true);
    (void)!weft_mutex_lock(mutex);
    weft_shield(was_shielded);
    return result;
}

int weft_cond_wait(weft_cond *cond, weft_mutex *mutex)
{
    return weft_cond_wait_until(cond, mutex, WEFT_NEVER);
}

void weft_cond_signal(weft_cond *cond)
{
    weft__lock(&cond->lock);
    weft__wait_node *first = weft__waitlist_claim(&cond->waiters);
    weft__unlock(&cond->lock);
    weft__deliver_to(first, 0);
}

void weft_cond_broadcast(weft_cond *cond)
{
    weft__lock(&cond->lock);
    weft__waitlist_wake_all(&cond->waiters, 0);
    weft__unlock(&cond->lock);
}
