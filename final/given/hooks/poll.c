/* ppoll, the inside of poll, and epoll_wait on an epoll set of the program's own. */
#include "query.h"

static weft_time deadline_in(int milliseconds)
{
    if (milliseconds <= 0)
        return milliseconds < 0 ? WEFT_NEVER : 0;
    return weft_after(milliseconds * WEFT_MILLISECOND);
}

static int ask_poll(weft__query *query)
{
    return (int)weft__result(WEFT__LIBC(poll)(query->fds, query->count, 0));
}

static int poll_under(const sigset_t *mask, struct pollfd *fds, nfds_t count, weft_time deadline)
{
    weft__query query = {"poll", ask_poll, fds, count, true, mask, .deadline = deadline};
    return weft__await_answer(&query);
}

int weft__poll_until(struct pollfd *fds, nfds_t count, weft_time deadline)
{
    return poll_under(NULL, fds, count, deadline);
}

/* glibc's header says that ppoll only writes to the array. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

WEFT__HOOK int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                     const sigset_t *mask)
{
    if (!weft__hooked() || !weft__timeout_is_valid(timeout))
        return WEFT__LIBC(ppoll)(fds, count, timeout, mask);
    int saved = errno;
    return (int)weft__to_libc(poll_under(mask, fds, count, weft__deadline_for(timeout)), saved);
}

typedef struct epoll_query {
    weft__query query;
    struct epoll_event *events;
    int capacity;
} epoll_query;

static int ask_epoll(weft__query *base)
{
    const epoll_query *query = WEFT__CONTAINER(base, epoll_query, query);
    return (int)weft__result(
        WEFT__LIBC(epoll_wait)(base->fds->fd, query->events, query->capacity, 0));
}

/* An epoll set is readable while it has events. Unlike poll, a look with no time to wait lets no
 * signal through. */
static int epoll_until(int fd, struct epoll_event *events, int capacity, const sigset_t *mask,
                       weft_time deadline)
{
    int saved = errno;
    struct pollfd set = {.fd = fd, .events = POLLIN};
    epoll_query query = {
        {"epoll_wait", ask_epoll, &set, 1, false, deadline ? mask : NULL, .deadline = deadline},
        events,
        capacity};
    return (int)weft__to_libc(weft__await_answer(&query.query), saved);
}

WEFT__HOOK int epoll_wait(int fd, struct epoll_event *events, int capacity, int milliseconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(epoll_wait)(fd, events, capacity, milliseconds);
    return epoll_until(fd, events, capacity, NULL, deadline_in(milliseconds));
}

WEFT__HOOK int epoll_pwait(int fd, struct epoll_event *events, int capacity, int milliseconds,
                           const sigset_t *mask)
{
    if (!weft__hooked())
        return WEFT__LIBC(epoll_pwait)(fd, events, capacity, milliseconds, mask);
    return epoll_until(fd, events, capacity, mask, deadline_in(milliseconds));
}

#if __GLIBC_PREREQ(2, 35)
WEFT__HOOK int epoll_pwait2(int fd, struct epoll_event *events, int capacity,
                            const struct timespec *timeout, const sigset_t *mask)
{
    if (!weft__hooked() || !weft__timeout_is_valid(timeout))
        return WEFT__LIBC(epoll_pwait2)(fd, events, capacity, timeout, mask);
    return epoll_until(fd, events, capacity, mask, weft__deadline_for(timeout));
}
#endif
