/* poll, and epoll_wait on an epoll set of the program's own. */
#include "poll_set.h"

static weft_time deadline_in(int milliseconds)
{
    if (milliseconds <= 0)
        return milliseconds < 0 ? WEFT_NEVER : 0;
    return weft_after(milliseconds * WEFT_MILLISECOND);
}

static int ask_poll(weft__question *question)
{
    return (int)weft__result(WEFT__LIBC(poll)(question->fds, question->count, 0));
}

static int poll_until(struct pollfd *fds, nfds_t count, const sigset_t *mask, weft_time deadline)
{
    int saved = errno;
    weft__question question = {"poll", ask_poll, fds, count, true, mask, deadline, false};
    return (int)weft__to_libc(weft__await_answer(&question), saved);
}

/* glibc's header says that these two only write to the array. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

WEFT__HOOK int poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
    if (!weft__hooked())
        return WEFT__LIBC(poll)(fds, count, milliseconds);
    return poll_until(fds, count, NULL, deadline_in(milliseconds));
}

WEFT__HOOK int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                     const sigset_t *mask)
{
    if (!weft__hooked() || !weft__timeout_is_valid(timeout))
        return WEFT__LIBC(ppoll)(fds, count, timeout, mask);
    return poll_until(fds, count, mask, weft__deadline_for(timeout));
}

typedef struct epoll_question {
    weft__question question;
    struct epoll_event *events;
    int capacity;
} epoll_question;

static int ask_epoll(weft__question *base)
{
    const epoll_question *question = WEFT__CONTAINER(base, epoll_question, question);
    return (int)weft__result(
        WEFT__LIBC(epoll_wait)(base->fds->fd, question->events, question->capacity, 0));
}

/* An epoll set is readable while it has events. Unlike poll, a look with no time to wait lets no
 * signal through. */
static int epoll_until(int fd, struct epoll_event *events, int capacity, const sigset_t *mask,
                       weft_time deadline)
{
    int saved = errno;
    struct pollfd set = {.fd = fd, .events = POLLIN};
    epoll_question question = {
        {"epoll_wait", ask_epoll, &set, 1, false, deadline ? mask : NULL, deadline, false},
        events,
        capacity};
    return (int)weft__to_libc(weft__await_answer(&question.question), saved);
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
