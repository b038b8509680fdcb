/* The timer driver: the basic driver and a set of timers. */
#ifndef WEFT__TIMER_DRIVER_H
#define WEFT__TIMER_DRIVER_H

#include <weft/sleep.h>

#include "task.h"
#include "timer_internal.h"

typedef struct weft__timer_driver {
    weft__driver base;
    weft_timers *timers;
} weft__timer_driver;

/* The set of a driver that is, or extends, the timer driver. */
static inline weft_timers *weft__timers_of(weft__driver *driver)
{
    return WEFT__CONTAINER(driver, weft__timer_driver, base)->timers;
}

/* ---- Yours to write, in driver.c: two of driver.h's operations, and the set's on_change. ---- */

void weft__timer_driver_wait(weft__driver *driver, weft_time deadline);
void weft__timer_driver_dispatch(weft__driver *driver);
void weft__timer_driver_on_change(void *driver);

/* ---- Given, for later stages. ---- */

WEFT__NOINLINE int weft_park_until(const char *reason, weft_time deadline);

/* Joins `list`, releases `lock` (which the caller holds, and which guards the list), and parks. The
 * caller's own node carries *data to the waker and back, unless `data` is NULL. */
static inline int weft__wait_in(weft__waitlist *list, weft__mutex *lock, void **data,
                                const char *reason, weft_time deadline)
{
    /* Abandoning that wait could switch fibers, with the lock held. */
    if (WEFT__UNLIKELY(weft__waiter_self()->prepared))
        weft__panic("a wait for \"%s\" began between weft_park_prepare and weft_park", reason);
    weft_token token = weft_park_prepare();
    weft__wait_node *node = &token.waiter->node;
    node->data = data ? *data : NULL;
    atomic_store_explicit(&node->dropped, false, memory_order_relaxed);
    weft__waitlist_add(list, node, token);
    weft__unlock(lock);
    int result = deadline == WEFT_NEVER ? weft_park(reason) : weft_park_until(reason, deadline);
    if (WEFT__UNLIKELY(!node->claimed))
        weft__leave_object(node, lock);
    if (data)
        *data = node->data;
    return result;
}

#endif
