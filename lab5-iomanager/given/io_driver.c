#include <stdlib.h>

#include "io_driver.h"

static int init(weft__driver *base)
{
    weft__io_driver *driver = weft__io_driver_of(base);
    driver->alarm = WEFT_NEVER;
    int error = weft__io_driver_open(driver);
    if (error)
        return error;
    error = weft_timer_driver.init(base);
    if (error)
        weft__io_driver_close(driver);
    return error;
}

/* The timers go first: until then, another thread's change to one may wake the driver. */
static void fini(weft__driver *base)
{
    weft__io_driver *driver = weft__io_driver_of(base);
    weft_timer_driver.fini(base);
    weft__io_driver_close(driver);
    free(driver->registrations);
}

static bool pending(weft__driver *base)
{
    return weft__io_driver_of(base)->waits > 0 || weft_timer_driver.pending(base);
}

const weft_driver weft_io_driver = {
    .extends = &weft_timer_driver,
    .size = sizeof(weft__io_driver),
    .init = init,
    .fini = fini,
    .wait = weft__io_driver_wait,
    .dispatch = weft__io_driver_dispatch,
    .wake = weft__io_driver_wake,
    .pending = pending,
};

bool weft__registrations_grow(weft__io_driver *driver, int fd)
{
    /* calloc, not realloc: it leaves the pages below one high number untouched. */
    size_t count = 2 * (size_t)fd + 64;
    weft__registration *grown = calloc(count, sizeof *grown);
    if (!grown)
        return false;
    if (driver->registrations)
        memcpy(grown, driver->registrations, driver->registration_count * sizeof *grown);
    free(driver->registrations);
    driver->registrations = grown;
    driver->registration_count = count;
    return true;
}

/* With many connections, all that an event touches is out of the cache. So each event starts
 * loading the table entry of one further on, and the waiting task of one in between. */
__attribute__((no_sanitize("thread"))) static void look_ahead(const weft__io_driver *driver,
                                                              const struct epoll_event *event)
{
    enum {
        TO_TASK = 3,
        TO_ENTRY = 6
    };
    uintptr_t index = ((uintptr_t)event - (uintptr_t)driver->ready) / sizeof *event;
    if (index + TO_ENTRY >= (uintptr_t)driver->ready_count)
        return;
    weft__fd_ref far = weft__ref_of(event[TO_ENTRY].data.u64);
    weft__fd_ref near = weft__ref_of(event[TO_TASK].data.u64);
    if (!far.entry || !near.entry)
        return;
    __builtin_prefetch(far.entry);
    __builtin_prefetch(&far.entry->state);
    __builtin_prefetch(&driver->registrations[far.fd]);
    /* Most likely a task's own node. Prefetching a wrong address does no harm. */
    const weft__list *readers = &near.entry->sides[weft__side_index(WEFT_READ)].tasks.nodes;
    uintptr_t node = (uintptr_t) * (weft__link *const volatile *)&readers->first;
    uintptr_t task = node - offsetof(weft__task, waiter.node);
    __builtin_prefetch((void *)(task + offsetof(weft__task, job)));
    __builtin_prefetch((void *)(task + offsetof(weft__task, waiter.ticket)));
    __builtin_prefetch((void *)(task + offsetof(weft__task, waiter.node.claimed)));
}

void weft__io_event(weft__io_driver *driver, const struct epoll_event *event)
{
    look_ahead(driver, event);
    weft__fd_ref ref = weft__ref_of(event->data.u64);
    weft__registration *record = &driver->registrations[ref.fd];
    if (record->generation == ref.generation) {
        record->seen |= event->events;
        record->emptied = false;
    }
    weft__io_ready(&ref, event->events);
}
