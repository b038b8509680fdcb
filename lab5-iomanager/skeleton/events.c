/* Parking a task until a descriptor is ready. <weft/io.h> has the full contract, and
 * given/io_driver.h the structs and helpers. */
#include "io_driver.h"
#include "todo.h"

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
    WEFT_TODO("5.3", driver, ref, event);
}

/* With the entry's lock held. Wakes the side's tasks, and takes out its callback, if it has one,
 * for weft__callback_post (task 5.5). Returns whether anybody was waiting. */
bool weft__side_wake(weft__fd_side *side, int result)
{
    WEFT_TODO("5.4", side, result);
}

/* Wakes the sides that `events` concerns, unless `ref` is stale. */
void weft__io_ready(const weft__fd_ref *ref, uint32_t events)
{
    WEFT_TODO("5.4", ref, events);
}

/* Registers, and parks in the side's wait list (see weft__wait_in), counted as one of the driver's
 * waits. -EBADF if `ref` is stale already; otherwise the wait's weft__io_outcome. */
int weft__io_wait(weft__io_driver *driver, const weft__fd_ref *ref, int event, const char *reason,
                  weft_time deadline)
{
    WEFT_TODO("5.4", driver, ref, event, reason, deadline);
}

/* Checks its arguments, and waits. */
int weft_io_wait(int fd, int event, weft_time deadline)
{
    WEFT_TODO("5.4", fd, event, deadline);
}
