/* Park and wake. <weft/park.h> and given/waiter.h have the full contracts; the steps are in
 * given/task.h. */
#include <errno.h>

#include "task.h"
#include "todo.h"

/* Opens a wait with a new ticket, abandoning one that is still open. */
weft_token weft_park_prepare(void)
{
    // BEGIN TASK 3.6
    weft__waiter *self = weft__waiter_self();
    if (self->prepared)
        weft_park_abandon();
    self->prepared = true;
    uint64_t ticket = weft__next_ticket();
    atomic_store_explicit(&self->ticket, ticket, memory_order_release);
    return (weft_token){self, ticket};
    // END TASK
}

/* A task suspends and a thread waits on its semaphore, between weft__park_begin and _end. */
int weft_park(const char *reason)
{
    // BEGIN TASK 3.6
    weft__waiter *self = weft__waiter_self();
    if (!self->prepared)
        return -EINVAL;
    weft__park_begin(self, reason);
    if (self->worker)
        weft__suspend(weft__task_of(self));
    else
        weft_sem_wait(weft__waiter_sem(self));
    weft__park_end(self);
    return self->result;
    // END TASK
}

/* Closes the open wait. If a waker has already won it, its delivery must not reach a later wait. */
void weft_park_abandon(void)
{
    // BEGIN TASK 3.6
    weft__waiter *self = weft__waiter_self();
    if (weft__claim((weft_token){self, self->ticket}))
        self->prepared = false;
    else if (self->prepared)
        weft_park("abandoning a wait");
    // END TASK
}

/* Of all the calls with one token, on any threads, at most one returns true. A token that is all
 * zero has no waiter, and is stale. Lab 1's given/lock.h has weft__change. */
bool weft__claim(weft_token token)
{
    // BEGIN TASK 3.6
    return token.ticket && weft__change(&token.waiter->ticket, token.ticket, 0);
    // END TASK
}

/* For the winner. The waiter may not have parked yet. */
void weft__deliver(weft__waiter *waiter, int result)
{
    // BEGIN TASK 3.6
    waiter->result = result;
    if (waiter->worker)
        weft__post(waiter->worker, &weft__task_of(waiter)->job);
    else
        weft_sem_post(weft__waiter_sem(waiter));
    // END TASK
}

int weft_wake(weft_token token, int result)
{
    if (!weft__claim(token))
        return -ESTALE;
    weft__deliver(token.waiter, result);
    return 0;
}
