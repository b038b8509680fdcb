/* Park and wake. <weft/park.h> and given/waiter.h have the full contracts; the steps are in
 * given/task.h. */
#include <errno.h>

#include "task.h"
#include "todo.h"

/* Opens a wait with a new ticket, abandoning one that is still open. */
weft_token weft_park_prepare(void)
{
    WEFT_TODO("3.6");
}

/* A task suspends and a thread waits on its semaphore, between weft__park_begin and _end. */
int weft_park(const char *reason)
{
    WEFT_TODO("3.6", reason);
}

/* Closes the open wait. If a waker has already won it, its delivery must not reach a later wait. */
void weft_park_abandon(void)
{
    WEFT_TODO("3.6");
}

/* Of all the calls with one token, on any threads, at most one returns true. A token that is all
 * zero has no waiter, and is stale. Lab 1's given/lock.h has weft__change. */
bool weft__claim(weft_token token)
{
    WEFT_TODO("3.6", token);
}

/* For the winner. The waiter may not have parked yet. */
void weft__deliver(weft__waiter *waiter, int result)
{
    WEFT_TODO("3.6", waiter, result);
}

int weft_wake(weft_token token, int result)
{
    if (!weft__claim(token))
        return -ESTALE;
    weft__deliver(token.waiter, result);
    return 0;
}
