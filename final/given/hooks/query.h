/* Waiting for any of several descriptors: the core of poll, select and epoll_wait. The kernel
 * always gives the answer; Weft only waits until it is worth asking again. */
#ifndef WEFT__QUERY_H
#define WEFT__QUERY_H

#include "hooks.h"

#include <signal.h>

typedef struct weft__query {
    const char *name; /* the reason that a parked task shows */
    /* Asks the kernel without waiting. 0 means "nothing yet"; anything else is the answer. */
    int (*ask)(struct weft__query *query);
    /* What could change the answer. Entries with a negative descriptor are ignored. */
    struct pollfd *fds;
    nfds_t count;
    /* Otherwise a descriptor that is closed during the wait gives -EBADF. */
    bool closed_is_pollnval;
    const sigset_t *mask;  /* as in ppoll; may be NULL */
    weft_time deadline;    /* 0 to ask only once */
    bool restarts;         /* a handler with SA_RESTART does not interrupt it */
    weft_time longest_nap; /* not 0 if the answer can change without an event */
} weft__query;

/* For a task for which weft__hooked() holds. Returns the answer, 0 at the deadline, or a negative
 * errno value. It may change errno. */
int weft__await_answer(weft__query *query);

/* Tells the time slice what a call of this kind has found, and returns `count`. */
int weft__poll_answered(int count);

/* The deadline for a valid timeout: 0 for one of zero, and WEFT_NEVER for NULL. */
static inline weft_time weft__deadline_for(const struct timespec *timeout)
{
    if (!timeout)
        return WEFT_NEVER;
    weft_time length = weft__from_seconds(timeout->tv_sec, timeout->tv_nsec);
    return length ? weft_after(length) : 0;
}

/* NULL is valid. */
static inline bool weft__timeout_is_valid(const struct timespec *timeout)
{
    return !timeout ||
           (timeout->tv_sec >= 0 && timeout->tv_nsec >= 0 && timeout->tv_nsec < WEFT_SECOND);
}

#endif
