/* Ending waits early, from any thread. <weft/io.h> has the full contracts. None of these grows the
 * table or calls epoll_ctl: an event that nobody waits for does no harm. */
#include "io_driver.h"

static int end_waits(int fd, int directions, int result)
{
    weft__fd *entry = weft__fd_find(fd);
    if (!entry)
        return -ENOENT;
    bool any = false;
    weft__lock(&entry->lock);
    if (result == -EBADF)
        weft__fd_next_generation(entry);
    for (int event = WEFT_READ; event <= WEFT_WRITE; event++) {
        if (directions & event)
            any |= weft__side_wake(&entry->sides[weft__side_index(event)], result);
    }
    weft__unlock(&entry->lock);
    return any ? 0 : -ENOENT;
}

/* The callback never runs, and stops keeping its scheduler alive. That worker may be asleep, and
 * only it may change its driver's count of waits. */
int weft_io_delete(int fd, int event)
{
    if (!weft__event_is_valid(event))
        return -EINVAL;
    weft__fd *entry = weft__fd_find(fd);
    if (!entry)
        return -ENOENT;
    weft__lock(&entry->lock);
    weft__fd_side *side = &entry->sides[weft__side_index(event)];
    weft__callback *callback = side->callback;
    side->callback = NULL;
    weft__unlock(&entry->lock);
    if (!callback)
        return -ENOENT;
    callback->fn = NULL;
    weft__callback_post(callback, 0);
    return 0;
}

/* One direction's waiters run, with -ECANCELED. -ENOENT if there are none. */
int weft_io_cancel(int fd, int event)
{
    return weft__event_is_valid(event) ? end_waits(fd, event, -ECANCELED) : -EINVAL;
}

/* Both directions' waiters. */
int weft_io_cancel_all(int fd)
{
    return end_waits(fd, WEFT_READ | WEFT_WRITE, -ECANCELED);
}

/* Begins the next generation, and wakes all waiters with -EBADF. Any number is allowed. */
void weft_io_forget(int fd)
{
    end_waits(fd, WEFT_READ | WEFT_WRITE, -EBADF);
}
