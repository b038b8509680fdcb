/* poll. The kernel always gives the answer; Weft only waits until it is worth asking again. */
#include "poll_set.h"

#include <stdlib.h>

/* One entry of the caller's array. */
typedef struct watch {
    weft__fd_ref ref;
    int directions; /* 0 for an entry that is ignored */
    weft__wait_node nodes[2];
} watch;

static const int both_directions[] = {WEFT_READ, WEFT_WRITE};

/* Errors and hang-ups come with either direction, so an entry that asks for nothing gets one too.
 */
static int directions_of(short events)
{
    const int output = POLLOUT | POLLWRNORM | POLLWRBAND;
    if (!(events & output))
        return WEFT_READ;
    return events & ~(output | POLLERR | POLLHUP | POLLNVAL) ? WEFT_READ | WEFT_WRITE : WEFT_WRITE;
}

static int register_watch(weft__io_driver *driver, watch *watch, const struct pollfd *entry)
{
    int error = entry->fd < 0 ? 0 : weft__fd_ref_init(&watch->ref, entry->fd);
    if (error || entry->fd < 0)
        return error;
    /* The kernel has just said that it is not ready, which is as good as EAGAIN. */
    int drained = weft__is_own_tcp(weft__flags_of(watch->ref.entry)) ? WEFT_DRAINED : 0;
    watch->directions = directions_of(entry->events);
    for (size_t side = 0; side < 2 && !error; side++) {
        if (watch->directions & both_directions[side])
            error = weft__io_register(driver, &watch->ref, both_directions[side] | drained);
    }
    /* A file that is not ready now never will be. */
    return error == -EPERM ? 0 : error;
}

static void enlist(watch *watch, weft_token token)
{
    weft__fd *entry = watch->ref.entry;
    weft__lock(&entry->lock);
    bool closed = weft__fd_ref_is_stale(&watch->ref);
    for (size_t side = 0; side < 2; side++) {
        if (watch->directions & both_directions[side])
            weft__waitlist_add(&entry->sides[side].tasks, &watch->nodes[side], token);
    }
    weft__unlock(&entry->lock);
    if (closed)
        weft_wake(token, -EBADF);
}

static int wait_for_any(weft__io_driver *driver, watch *watches, nfds_t count, const char *reason,
                        weft_time deadline)
{
    weft_token token = weft_park_prepare();
    for (nfds_t i = 0; i < count; i++) {
        if (watches[i].directions)
            enlist(&watches[i], token);
    }
    weft__io_wait_begins(driver);
    int result = weft_park_until(reason, deadline);
    weft__io_wait_ends(driver);
    for (nfds_t i = 0; i < count; i++) {
        for (size_t side = 0; side < 2; side++) {
            if (watches[i].directions & both_directions[side])
                weft__waitlist_leave(&watches[i].nodes[side], &watches[i].ref.entry->lock);
        }
    }
    return result;
}

static int ask_kernel(struct pollfd *fds, nfds_t count)
{
    int ready;
    while ((ready = (int)weft__result(WEFT__LIBC(poll)(fds, count, 0))) == -EINTR)
        continue;
    return ready;
}

/* What the kernel says about a number that has been reused is about somebody else's descriptor. */
static int ask_again(struct pollfd *fds, const watch *watches, nfds_t count)
{
    int ready = ask_kernel(fds, count);
    for (nfds_t i = 0; i < count && ready >= 0; i++) {
        if (watches[i].directions && weft__fd_ref_is_stale(&watches[i].ref)) {
            ready += fds[i].revents == 0;
            fds[i].revents = POLLNVAL;
        }
    }
    return ready;
}

int weft__poll_until(struct pollfd *fds, nfds_t count, const char *reason, weft_time deadline)
{
    weft__on_hooked_call();
    int result = ask_kernel(fds, count);
    if (result != 0 || deadline <= 0)
        return result;
    weft__io_driver *driver = weft__io_driver_here();
    watch *watches = calloc(count + 1, sizeof *watches);
    if (!watches)
        return -ENOMEM;
    for (nfds_t i = 0; i < count && result == 0; i++)
        result = register_watch(driver, &watches[i], &fds[i]);
    for (int woken = 0; result == 0 && woken != -ETIMEDOUT;) {
        woken = wait_for_any(driver, watches, count, reason, deadline);
        bool failed = woken != 0 && woken != -EBADF && woken != -ETIMEDOUT;
        result = failed ? woken : ask_again(fds, watches, count);
    }
    free(watches);
    return result;
}

WEFT__HOOK int poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(poll)(fds, count, milliseconds);
    int saved = errno;
    weft_time deadline = milliseconds < 0 ? WEFT_NEVER : 0;
    if (milliseconds > 0)
        deadline = weft_after(milliseconds * WEFT_MILLISECOND);
    return (int)weft__to_libc(weft__poll_until(fds, count, "poll", deadline), saved);
}
