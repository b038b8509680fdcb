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

void weft__io_event(weft__io_driver *driver, const struct epoll_event *event)
{
    weft__fd_ref ref = weft__ref_of(event->data.u64);
    weft__registration *record = &driver->registrations[ref.fd];
    if (record->generation == ref.generation) {
        record->seen |= event->events;
        record->emptied = false;
    }
    weft__io_ready(&ref, event->events);
}
