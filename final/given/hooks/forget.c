/* Closing a descriptor in a signal handler. */
#include "descriptors.h"

/* Has the driver report one event for `ref`, with system calls only. A copy of its eventfd is
 * always ready, and stays in the epoll set when it is closed, since the original is open. */
static void fake_event(weft__io_driver *driver, const weft__fd_ref *ref)
{
    weft_io_driver.wake(&driver->timer.base);
    int copy = -1, error = -EEXIST;
    while (error == -EEXIST) {
        copy = (int)WEFT__SYSCALL(SYS_fcntl, driver->wake_fd, F_DUPFD_CLOEXEC, copy + 1);
        if (copy < 0)
            return;
        error = weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, copy,
                                    EPOLLIN | EPOLLOUT | EPOLLONESHOT, weft__key_of(ref));
        weft__sys_close(copy);
    }
}

/* The interrupted code may hold the entry's lock or be changing a run queue. So the waiters are
 * woken later, by a worker that has a record of the descriptor, and find that it is stale. */
void weft__forget_in_handler(int fd)
{
    weft__fd *entry = weft__fd_find(fd);
    if (!entry)
        return;
    weft__fd_next_generation(entry);
    weft__fd_ref ref = {fd, entry->generation, entry};
    weft_scheduler *scheduler = weft_scheduler_current();
    for (unsigned i = 0; scheduler && i < scheduler->count; i++) {
        weft__driver *base = weft__driver_as(scheduler->workers[i].driver, &weft_io_driver);
        if (base && (size_t)fd < weft__io_driver_of(base)->registration_count) {
            fake_event(weft__io_driver_of(base), &ref);
            return;
        }
    }
}
