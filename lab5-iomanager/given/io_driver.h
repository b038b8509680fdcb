/* The epoll driver: the timer driver, an epoll set, and what this worker has registered in it. */
#ifndef WEFT__IO_DRIVER_H
#define WEFT__IO_DRIVER_H

#include <errno.h>
#include <sys/epoll.h>

#include "fd_table.h"
#include "sys.h"
#include "timer_driver.h"

/* The most events that one wait takes from the kernel. */
#define WEFT__EVENT_BATCH 512

/* What a worker's epoll set holds for one descriptor. */
typedef struct weft__registration {
    uint32_t generation;
    uint32_t events; /* asked for; 0 if it is not in the set */
    uint32_t seen;   /* every event that has been reported, for lab 6 */
    bool emptied;    /* lab 6 has read all there was, and no event has come since */
    struct weft__wait_queue *queues[2]; /* lab 6's, by direction */
} weft__registration;

typedef struct weft__io_driver {
    weft__timer_driver timer;

    /* Constant. The last two are in the first, edge-triggered, under the keys below. */
    int epoll_fd;
    int wake_fd;  /* an eventfd */
    int alarm_fd; /* a timerfd on CLOCK_MONOTONIC */

    /* The worker's own. */
    weft_time alarm; /* what alarm_fd is set to, or WEFT_NEVER */
    size_t waits;    /* parked tasks, and callbacks that have not begun */
    weft__registration *registrations;
    size_t registration_count;
    int ready_count; /* from wait to dispatch */
    struct epoll_event ready[WEFT__EVENT_BATCH];
} weft__io_driver;

/* A descriptor, as it was when somebody began to use it. */
typedef struct weft__fd_ref {
    int fd;
    uint32_t generation;
    weft__fd *entry;
} weft__fd_ref;

/* One call of weft_io_add. */
typedef struct weft__callback {
    weft__job job; /* so that running it needs no memory */
    weft__io_driver *driver;
    weft__fd_ref ref;
    weft_io_fn fn;
    void *arg;
    int result; /* from weft__callback_post to the job */
} weft__callback;

/* ---- An event's data.u64 is one of these keys. ---- */

#define WEFT__WAKE_KEY UINT64_MAX
#define WEFT__ALARM_KEY (UINT64_MAX - 1)

static inline uint64_t weft__key_of(const weft__fd_ref *ref)
{
    return (uint64_t)ref->generation << 32 | (uint32_t)ref->fd;
}

static inline weft__fd_ref weft__ref_of(uint64_t key)
{
    int fd = (int)(uint32_t)key;
    return (weft__fd_ref){fd, (uint32_t)(key >> 32), weft__fd_find(fd)};
}

/* ---- Yours to write. Each has its contract beside its stub. ---- */

/* driver.c */
int weft__io_driver_open(weft__io_driver *driver);
void weft__io_driver_close(weft__io_driver *driver);
void weft__io_driver_wait(weft__driver *base, weft_time deadline);
void weft__io_driver_dispatch(weft__driver *base);
void weft__io_driver_wake(weft__driver *base);

/* events.c */
int weft__io_register(weft__io_driver *driver, const weft__fd_ref *ref, int event);
int weft__io_wait(weft__io_driver *driver, const weft__fd_ref *ref, int event, const char *reason,
                  weft_time deadline);
void weft__io_ready(const weft__fd_ref *ref, uint32_t events);
bool weft__side_wake(weft__fd_side *side, int result);

/* callback.c */
void weft__callback_post(weft__callback *callback, int result);

/* ---- Given. ---- */

static inline weft__io_driver *weft__io_driver_of(weft__driver *base)
{
    return WEFT__CONTAINER(base, weft__io_driver, timer.base);
}

/* The calling task's driver; NULL outside a task, or if it is of another kind. */
static inline weft__io_driver *weft__io_driver_here(void)
{
    if (!weft__here.task || weft__here.worker->driver->kind != &weft_io_driver)
        return NULL;
    return weft__io_driver_of(weft__here.worker->driver);
}

static inline bool weft__event_is_valid(int event)
{
    int direction = event & ~WEFT_DRAINED;
    return direction == WEFT_READ || direction == WEFT_WRITE;
}

/* Fails as weft__fd_get does. */
static inline int weft__fd_ref_init(weft__fd_ref *ref, int fd)
{
    int error = weft__fd_get(fd, &ref->entry);
    if (error)
        return error;
    ref->fd = fd;
    ref->generation = ref->entry->generation;
    return 0;
}

/* What weft_io_wait and weft_io_add begin with: -EINVAL, -ENOTSUP, -EBADF or -ENOMEM. */
static inline int weft__io_begin(int fd, int event, weft__io_driver **driver, weft__fd_ref *ref)
{
    if (!weft__event_is_valid(event))
        return -EINVAL;
    *driver = weft__io_driver_here();
    return *driver ? weft__fd_ref_init(ref, fd) : -ENOTSUP;
}

/* Whether the descriptor has been forgotten since. Only under the entry's lock does a "no" last. */
static inline bool weft__fd_ref_is_stale(const weft__fd_ref *ref)
{
    return ref->entry->generation != ref->generation;
}

/* What to tell a waiter that was woken with `result` and now runs. In between, the number may have
 * passed to somebody else's descriptor. */
static inline int weft__io_outcome(const weft__fd_ref *ref, int result)
{
    return result != -ECANCELED && weft__fd_ref_is_stale(ref) ? -EBADF : result;
}

bool weft__registrations_grow(weft__io_driver *driver, int fd);

/* This worker's record for the descriptor, which is blank if it was an earlier generation's. NULL
 * if there is no memory. The pointer is good until the next call or switch. */
static inline weft__registration *weft__registration_of(weft__io_driver *driver,
                                                        const weft__fd_ref *ref)
{
    if ((size_t)ref->fd >= driver->registration_count && !weft__registrations_grow(driver, ref->fd))
        return NULL;
    weft__registration *record = &driver->registrations[ref->fd];
    if (record->generation != ref->generation)
        *record = (weft__registration){.generation = ref->generation};
    return record;
}

/* Count every wait from its beginning to its end: the driver is `pending` while there are any. */
static inline void weft__io_wait_begins(weft__io_driver *driver)
{
    if (driver->waits++ == 0)
        weft__expect_events(driver->timer.base.worker);
}

static inline void weft__io_wait_ends(weft__io_driver *driver)
{
    driver->waits--;
}

/* Records a descriptor's event, and passes it to weft__io_ready. */
void weft__io_event(weft__io_driver *driver, const struct epoll_event *event);

static inline int weft__sys_epoll_ctl(int epoll_fd, int operation, int fd, uint32_t events,
                                      uint64_t key)
{
    struct epoll_event event = {.events = events, .data.u64 = key};
    return (int)WEFT__SYSCALL(SYS_epoll_ctl, epoll_fd, operation, fd, &event);
}

static inline int weft__sys_epoll_wait(int epoll_fd, struct epoll_event *events, int capacity,
                                       int milliseconds)
{
    return (int)WEFT__SYSCALL(SYS_epoll_pwait, epoll_fd, events, capacity, milliseconds);
}

#endif
