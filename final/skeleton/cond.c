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
    WEFT_TODO("7.6", out);
}

/* Uses weft__check_unused, with the words "condition variable". NULL is allowed. */
void weft_cond_destroy(weft_cond *cond)
{
    WEFT_TODO("7.6", cond);
}

/* No signal may be lost between the unlock and the wait. It returns with the mutex held, even to a
 * task that has been cancelled (see weft_shield). */
int weft_cond_wait_until(weft_cond *cond, weft_mutex *mutex, weft_time deadline)
{
    WEFT_TODO("7.6", cond, mutex, deadline);
}

int weft_cond_wait(weft_cond *cond, weft_mutex *mutex)
{
    return weft_cond_wait_until(cond, mutex, WEFT_NEVER);
}

/* Wakes the longest waiter whose wait is not over. */
void weft_cond_signal(weft_cond *cond)
{
    WEFT_TODO("7.6", cond);
}

/* Wakes them all. */
void weft_cond_broadcast(weft_cond *cond)
{
    WEFT_TODO("7.6", cond);
}
