/* Park and wake. <weft/park.h> and given/waiter.h have the full contracts; the steps are in
 * given/task.h. */
#include <errno.h>

#include "task.h"

/* Opens a wait with a new ticket, abandoning one that is still open. */
weft_token weft_park_prepare(void)
{
    weft_park_abandon();
    weft__waiter *waiter = weft__waiter_self();
    weft_token token = {waiter, weft__next_ticket()};
    waiter->prepared = true;
    waiter->ticket = token.ticket;
    return token;
}

/* A task suspends and a thread waits on its semaphore, between weft__park_begin and _end. */
int weft_park(const char *reason)
{
    weft__waiter *waiter = weft__waiter_self();
    if (!waiter->prepared)
        return -EINVAL;
    weft__park_begin(waiter, reason);
    if (waiter->worker)
        weft__suspend(weft__task_of(waiter));
    else
        weft_sem_wait(weft__waiter_sem(waiter));
    weft__park_end(waiter);
    return waiter->result;
}

/* Closes the open wait. If a waker has already won it, its delivery must not reach a later wait. */
void weft_park_abandon(void)
{
    weft__waiter *waiter = weft__waiter_self();
    if (!waiter->prepared)
        return;
    if (atomic_exchange(&waiter->ticket, 0))
        waiter->prepared = false;
    else
        weft_park("abandoning");
}

/* Of all the calls with one token, on any threads, at most one returns true. See weft__change. */
bool weft__claim(weft_token token)
{
    return token.ticket && weft__change(&token.waiter->ticket, token.ticket, 0);
}

/* For the winner. The waiter may not have parked yet. */
void weft__deliver(weft__waiter *waiter, int result)
{
    waiter->result = result;
    if (waiter->worker)
        weft__post(waiter->worker, &weft__task_of(waiter)->job);
    else
        weft_sem_post(weft__waiter_sem(waiter));
}

int weft_wake(weft_token token, int result)
{
    if (!weft__claim(token))
        return -ESTALE;
    weft__deliver(token.waiter, result);
    return 0;
}
