/* Parking a task until a descriptor is ready. <weft/io.h> has the full contract, and
 * given/io_driver.h the structs and helpers. */
#include "io_driver.h"

/* What counts for each direction. The kernel reports EPOLLERR and EPOLLHUP unasked. */
#define READ_EVENTS (EPOLLIN | EPOLLPRI | EPOLLRDHUP)
#define WRITE_EVENTS EPOLLOUT

/* Sees to it that this worker's epoll set reports the direction's events (above), edge-triggered
 * and under weft__key_of(ref), and keeps the other direction only if it had it. With WEFT_DRAINED,
 * and the direction in the set already, it makes no system call. Otherwise it calls epoll_ctl even
 * if nothing changes, which makes the kernel look again. The record can be wrong either way:
 * closing a descriptor may or may not take it out of the set. */
int weft__io_register(weft__io_driver *driver, const weft__fd_ref *ref, int event)
{
    weft__registration *record = weft__registration_of(driver, ref);
    if (!record)
        return -ENOMEM;
    uint32_t wanted = event & WEFT_READ ? READ_EVENTS : WRITE_EVENTS;
    if ((event & WEFT_DRAINED) && (record->events & wanted))
        return 0;
    wanted |= record->events | EPOLLET;
    /* Always tries to modify first, whatever the record says. */
    int error =
        weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_MOD, ref->fd, wanted, weft__key_of(ref));
    if (error == -ENOENT)
        error = weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, ref->fd, wanted,
                                    weft__key_of(ref));
    if (!error)
        record->events = wanted;
    return error;
}

/* With the entry's lock held. Wakes the side's tasks, and takes out its callback, if it has one,
 * for weft__callback_post (task 5.5). Returns whether anybody was waiting. */
bool weft__side_wake(weft__fd_side *side, int result)
{
    weft__callback *callback = side->callback;
    side->callback = NULL;
    if (callback)
        weft__callback_post(callback, result);
    return weft__waitlist_wake_all(&side->tasks, result) > 0 || callback;
}

/* Wakes the sides that `events` concerns, unless `ref` is stale. */
void weft__io_ready(const weft__fd_ref *ref, uint32_t events)
{
    weft__lock(&ref->entry->lock);
    if (!weft__fd_ref_is_stale(ref)) {
        if (events & (WRITE_EVENTS | EPOLLERR | EPOLLHUP))
            weft__side_wake(&ref->entry->sides[weft__side_index(WEFT_WRITE)], 0);
        if (events & (READ_EVENTS | EPOLLERR | EPOLLHUP))
            weft__side_wake(&ref->entry->sides[weft__side_index(WEFT_READ)], 0);
    }
    weft__unlock(&ref->entry->lock);
}

/* Registers, and parks in the side's wait list (see weft__wait_in), counted as one of the driver's
 * waits. -EBADF if `ref` is stale already; otherwise the wait's weft__io_outcome. */
int weft__io_wait(weft__io_driver *driver, const weft__fd_ref *ref, int event, const char *reason,
                  weft_time deadline)
{
    weft__fd *entry = ref->entry;
    weft__lock(&entry->lock);
    int result = weft__fd_ref_is_stale(ref) ? -EBADF : weft__io_register(driver, ref, event);
    if (result) {
        weft__unlock(&entry->lock);
        return result;
    }
    weft__io_wait_begins(driver);
    result = weft__wait_in(&entry->sides[weft__side_index(event)].tasks, &entry->lock, NULL, reason,
                           deadline);
    weft__io_wait_ends(driver);
    return weft__io_outcome(ref, result);
}

/* Checks its arguments, and waits. */
int weft_io_wait(int fd, int event, weft_time deadline)
{
    weft__io_driver *driver;
    weft__fd_ref ref;
    int error = weft__io_begin(fd, event, &driver, &ref);
    return error ? error : weft__io_wait(driver, &ref, event, "io", deadline);
}
