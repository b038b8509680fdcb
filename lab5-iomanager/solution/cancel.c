/* Ending waits early, from any thread. <weft/io.h> has the full contracts. None of these grows the
 * table or calls epoll_ctl: an event that nobody waits for does no harm. */
#include "io_driver.h"
#include "todo.h"

// BEGIN TASK 5.6
/* With the entry's lock held. `directions` is WEFT_READ, WEFT_WRITE or both. */
static int wake_sides(weft__fd *entry, int directions, int result)
{
    bool any = false;
    if (directions & WEFT_READ)
        any |= weft__side_wake(&entry->sides[weft__side_index(WEFT_READ)], result);
    if (directions & WEFT_WRITE)
        any |= weft__side_wake(&entry->sides[weft__side_index(WEFT_WRITE)], result);
    return any ? 0 : -ENOENT;
}

static int cancel(int fd, int directions)
{
    weft__fd *entry = weft__fd_find(fd);
    if (!entry)
        return -ENOENT;
    weft__lock(&entry->lock);
    int result = wake_sides(entry, directions, -ECANCELED);
    weft__unlock(&entry->lock);
    return result;
}
// END TASK

/* The callback never runs, and stops keeping its scheduler alive. That worker may be asleep, and
 * only it may change its driver's count of waits. */
int weft_io_delete(int fd, int event)
{
    // BEGIN TASK 5.6
    if (!weft__event_is_valid(event))
        return -EINVAL;
    weft__fd *entry = weft__fd_find(fd);
    if (!entry)
        return -ENOENT;
    weft__fd_side *side = &entry->sides[weft__side_index(event)];
    weft__lock(&entry->lock);
    weft__callback *callback = side->callback;
    side->callback = NULL;
    weft__unlock(&entry->lock);
    if (!callback)
        return -ENOENT;
    /* Its job still goes home to clean up, with nothing to call. */
    callback->fn = NULL;
    weft__callback_post(callback, 0);
    return 0;
    // END TASK
}

/* One direction's waiters run, with -ECANCELED. -ENOENT if there are none. */
int weft_io_cancel(int fd, int event)
{
    // BEGIN TASK 5.6
    return weft__event_is_valid(event) ? cancel(fd, event) : -EINVAL;
    // END TASK
}

/* Both directions' waiters. */
int weft_io_cancel_all(int fd)
{
    // BEGIN TASK 5.6
    return cancel(fd, WEFT_READ | WEFT_WRITE);
    // END TASK
}

/* Begins the next generation, and wakes all waiters with -EBADF. Any number is allowed. */
void weft_io_forget(int fd)
{
    // BEGIN TASK 5.7
    weft__fd *entry = weft__fd_find(fd);
    if (!entry)
        return;
    weft__lock(&entry->lock);
    weft__fd_next_generation(entry);
    wake_sides(entry, WEFT_READ | WEFT_WRITE, -EBADF);
    weft__unlock(&entry->lock);
    // END TASK
}
