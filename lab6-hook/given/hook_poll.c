/* poll. The kernel always gives the answer; Weft only waits until it is worth asking again. */
#include "hooks.h"

#include <stdlib.h>

typedef struct weft__watch {
    weft__fd_ref ref;
    int directions; /* 0 for an entry that is skipped */
    weft__wait_node nodes[2];
} watch;

static const int direction_of_side[] = {WEFT_READ, WEFT_WRITE};

/* Errors and hang-ups come with either direction, so an entry that asks for nothing gets one. */
static int directions_of(short events)
{
    const int output = POLLOUT | POLLWRNORM | POLLWRBAND;
    if (!(events & output))
        return WEFT_READ;
    return events & ~(output | POLLERR | POLLHUP | POLLNVAL) ? WEFT_READ | WEFT_WRITE : WEFT_WRITE;
}

/* False if no event may come although the answer changes. */
static bool register_watch(watch *watch, struct pollfd entry)
{
    if (weft__fd_ref_init(&watch->ref, entry.fd))
        return entry.fd < 0;
    /* The kernel has just said that it is not ready, which is as good as EAGAIN. */
    int drained = weft__is_own_tcp(weft__flags_of(watch->ref.entry)) ? WEFT_DRAINED : 0, error = 0;
    watch->directions = directions_of(entry.events);
    for (size_t side = 0; side < 2 && !error; side++) {
        int event = watch->directions & direction_of_side[side];
        error = event ? weft__io_register(weft__io_driver_here(), &watch->ref, event | drained) : 0;
    }
    return !error || error == -EPERM; /* a file that is not ready now never will be */
}

int weft__watch_open(weft__watch_set *set, const struct pollfd *fds, nfds_t count, int also_fd)
{
    set->count = count;
    set->watches = calloc(count + 1, sizeof *set->watches);
    for (nfds_t i = 0; set->watches && i <= count; i++) {
        struct pollfd entry = i < count ? fds[i] : (struct pollfd){also_fd, POLLIN, 0};
        if (!register_watch(&set->watches[i], entry))
            set->longest_nap = WEFT__LONGEST_NAP;
    }
    return set->watches ? 0 : -ENOMEM;
}

static void join_waitlist(watch *watch, size_t side, weft_token token)
{
    weft__fd *entry = watch->ref.entry;
    weft__lock(&entry->lock);
    bool closed = weft__fd_ref_is_stale(&watch->ref);
    weft__waitlist_add(&entry->sides[side].tasks, &watch->nodes[side], token);
    weft__unlock(&entry->lock);
    if (closed)
        weft_wake(token, -EBADF);
}

int weft__watch_wait(weft__watch_set *set, const char *reason, weft_time deadline)
{
    weft_time until = deadline;
    if (set->longest_nap)
        until = weft__time_min(until, weft_after(weft__nap_length(++set->naps, set->longest_nap)));
    weft_token token = weft_park_prepare();
    for (watch *each = set->watches; each <= set->watches + set->count; each++)
        for (size_t side = 0; side < 2; side++)
            if (each->directions & direction_of_side[side])
                join_waitlist(each, side, token);
    weft__io_driver *driver = weft__io_driver_here();
    weft__io_wait_begins(driver);
    int result = weft_park_until(reason, until);
    weft__io_wait_ends(driver);
    for (watch *each = set->watches; each <= set->watches + set->count; each++)
        for (size_t side = 0; side < 2; side++)
            if (each->directions & direction_of_side[side])
                weft__waitlist_leave(&each->nodes[side], &each->ref.entry->lock);
    return result == -EBADF || (result == -ETIMEDOUT && until < deadline) ? 0 : result;
}

/* What the kernel says about a number that has been reused is about somebody else's descriptor. */
int weft__watch_mark_closed(const weft__watch_set *set, struct pollfd *fds)
{
    int count = 0;
    for (nfds_t i = 0; i < set->count; i++) {
        if (set->watches[i].directions && weft__fd_ref_is_stale(&set->watches[i].ref)) {
            count += fds[i].revents == 0;
            fds[i].revents = POLLNVAL;
        }
    }
    return count;
}

#ifndef __clang__ /* glibc's header says that poll only writes to the array */
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

WEFT__HOOK int poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(poll)(fds, count, milliseconds);
    int saved = errno;
    weft_time limit = milliseconds < 0 ? WEFT_NEVER : milliseconds * WEFT_MILLISECOND;
    weft_time deadline = milliseconds > 0 ? weft_after(limit) : limit;
    return (int)weft__to_libc(weft__poll_until(fds, count, deadline), saved);
}
