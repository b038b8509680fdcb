/* Condition variables. <weft/sync.h> has the full contracts, and given/waiting.h the helpers. */
#include <stdlib.h>

#include <weft/sync.h>

#include "todo.h"
#include "waiting.h"

/* Yours to change. */
struct weft_cond {
    weft__mutex lock; /* guards the list */
    weft__waitlist waiters;
};

/* It starts with no waiters. */
int weft_cond_create(weft_cond **out)
{
    // BEGIN TASK 7.6
    weft_cond *cond = calloc(1, sizeof *cond);
    if (!cond)
        return -ENOMEM;
    *out = cond;
    return 0;
    // END TASK
}

/* Uses weft__check_unused, with the words "condition variable". NULL is allowed. */
void weft_cond_destroy(weft_cond *cond)
{
    // BEGIN TASK 7.6
    if (cond)
        weft__check_unused(&cond->lock, &cond->waiters, "condition variable");
    free(cond);
    // END TASK
}

/* No signal may be lost between the unlock and the wait. It returns with the mutex held, even to a
 * task that has been cancelled (see weft_shield). */
int weft_cond_wait_until(weft_cond *cond, weft_mutex *mutex, weft_time deadline)
{
    // BEGIN TASK 7.6
    /* Whoever takes the mutex next cannot signal until we are in the list. */
    weft__lock(&cond->lock);
    int result = weft_mutex_unlock(mutex);
    if (result) {
        weft__unlock(&cond->lock);
        return result;
    }
    result = weft__wait_in(&cond->waiters, &cond->lock, NULL, "condition", deadline);
    bool was_shielded = weft_shield(true);
    int error = weft_mutex_lock(mutex);
    weft_shield(was_shielded);
    return error ? error : result;
    // END TASK
}

int weft_cond_wait(weft_cond *cond, weft_mutex *mutex)
{
    return weft_cond_wait_until(cond, mutex, WEFT_NEVER);
}

/* Wakes the longest waiter whose wait is not over. */
void weft_cond_signal(weft_cond *cond)
{
    // BEGIN TASK 7.6
    weft__lock(&cond->lock);
    weft__wait_node *waiter = weft__waitlist_claim(&cond->waiters);
    weft__unlock(&cond->lock);
    weft__deliver_to(waiter, 0);
    // END TASK
}

/* Wakes them all. */
void weft_cond_broadcast(weft_cond *cond)
{
    // BEGIN TASK 7.6
    weft__lock(&cond->lock);
    weft__waitlist_wake_all(&cond->waiters, 0);
    weft__unlock(&cond->lock);
    // END TASK
}
