/* One hooked call that may have to wait for a descriptor. Every such hook has the same shape:
 *
 *     weft__call call = {.name = "accept", .event = WEFT_READ, .attempt = try_accept};
 *     if (!weft__call_begin(&call, fd))
 *         return WEFT__LIBC(accept)(...);
 *     return weft__call_end(&call, weft__retry(&call));
 *
 * A hook that has more arguments puts the weft__call first in a struct of its own. */
#ifndef WEFT__CALL_H
#define WEFT__CALL_H

#include "notes.h"

#include "hook_policy.h"

#include <weft/hook.h>

/* The most that Linux moves in one call. */
#define WEFT__MAX_TRANSFER ((size_t)0x7ffff000)

typedef struct weft__call {
    /* Set by the hook. */
    const char *name; /* the reason that a parked task shows */
    /* Makes the system call once, without waiting, for what is left after `done`. Returns its
     * result or a negative errno value; -EAGAIN means that it would have waited. */
    ssize_t (*attempt)(struct weft__call *call);
    size_t size; /* how many bytes were asked for */
    int event;   /* WEFT_READ or WEFT_WRITE */

    /* Set by an attempt if no event will say when to try again: the wait is then a short nap. */
    bool no_event;

    /* Set by given code. */
    bool plain_read; /* a read of a socket, without flags */
    bool gives_way_at_end;
    bool interrupted; /* by a signal: there is one more attempt, and no more waits */
    bool is_choosy;   /* it may go on waiting though the descriptor is ready */

    /* Kept by the retry path. They start as 0, unless a hook brings its own deadline. */
    bool has_deadline;
    weft_time deadline; /* when to give up; 0 for a call that may not wait at all */
    size_t done;        /* bytes moved so far */

    /* Kept by the functions in this header. */
    weft__fd_ref ref;
    weft__io_driver *driver;
    struct weft__line *line; /* see line.h */
    int saved_errno;
    unsigned waits;
} weft__call;

/* A recvfrom or a sendto. */
typedef struct weft__transfer {
    weft__call call;
    char *buffer;
    struct sockaddr *address; /* may be NULL */
    socklen_t *address_room;  /* recvfrom's */
    socklen_t address_size;   /* sendto's */
    int flags;
} weft__transfer;

/* ---- Yours to write. Each has its contract beside its stub. ---- */

/* sleep.c */
int weft__hook_sleep_until(weft_time deadline);

/* retry.c */
weft_time weft__ask_wait_limit(int fd, int event);
ssize_t weft__retry(weft__call *call);
ssize_t weft__retry_all(weft__call *call);

/* transfer.c: the `attempt` of a weft__transfer. */
ssize_t weft__attempt_recvfrom(weft__call *call);
ssize_t weft__attempt_sendto(weft__call *call);

/* ---- Given. ---- */

extern WEFT__THREAD_LOCAL bool weft__hooks_off;

/* 0 if the program's calls reach the hooks. Otherwise it says why not, and gives -ENOSYS. */
int weft__check_hooks(void);

/* weft_sleep_until for a hook: in the final stage, a signal may end it with -EINTR. */
int weft__sleep_interruptibly(weft_time deadline);

/* Ends the helper threads (<weft/blocking.h>), unless another scheduler's tasks are using them. */
void weft__stop_helpers(void);

/* Whether the caller is a task, and neither a signal handler that has interrupted one nor in the
 * middle of opening a wait of its own. */
static inline bool weft__may_park(void)
{
    return !weft__on_detour() && weft__here.task && !weft__here.task->waiter.prepared;
}

/* Whether a hook may park: the hooks are on, and the task is on the IO driver. */
static inline bool weft__hooked(void)
{
    return weft__may_park() && weft__io_driver_here() && !weft__hooks_off;
}

/* weft__call_begin, but for the time slice. */
static inline bool weft__call_open(weft__call *call, int fd)
{
    if (!weft__hooked() || weft__fd_ref_init(&call->ref, fd))
        return false;
    call->driver = weft__io_driver_of(weft__here.worker->driver);
    call->saved_errno = *weft__fibers.errno_address;
    return true;
}

/* For a task whose time slice is over. It gives way if the call could have waited on a thread,
 * which its `flags` may forbid. Returns whether it has done so already. */
WEFT__COLD bool weft__give_way_in(weft__call *call, int flags);

/* weft__call_begin for a call with MSG_ flags. */
static inline bool weft__call_begin_with(weft__call *call, int fd, int flags)
{
    if (!weft__call_open(call, fd))
        return false;
    bool gave_way = WEFT__UNLIKELY(weft__slice_is_over()) && weft__give_way_in(call, flags);
    return !gave_way || weft__call_open(call, fd);
}

/* False if the call is libc's to make: it may not park, or `fd` cannot be a descriptor. */
static inline bool weft__call_begin(weft__call *call, int fd)
{
    return weft__call_begin_with(call, fd, 0);
}

/* The task may have learnt that descriptors are ready. No read is skipped for the rest of its turn,
 * and its next `count` calls do not give way. */
void weft__note_ready(int count);

/* The time slice in poll and its kin: before the kernel is asked, and with the answer, which the
 * second returns. */
void weft__poll_begins(bool could_wait);
int weft__poll_answered(int count);

/* From Weft's way of failing back to libc's. On success errno is what it was at the beginning. */
static inline ssize_t weft__call_end(const weft__call *call, ssize_t result)
{
    if (WEFT__UNLIKELY(call->gives_way_at_end))
        weft_yield();
    return weft__to_libc(result, call->saved_errno);
}

/* Calls call->attempt, unless it knows the answer already. */
ssize_t weft__attempt(weft__call *call);

/* weft__ask_wait_limit for this call, from memory where that is safe. */
weft_time weft__wait_limit(const weft__call *call);

/* After an attempt's -EAGAIN: parks until another is worth making, and returns 0. Otherwise it
 * gives -ETIMEDOUT at call->deadline, -EINTR after a signal, or another error of weft_io_wait. */
int weft__call_wait(weft__call *call);

/* weft__call_begin for a call that receives or sends. It is also false for flags that never wait.
 */
bool weft__receive_begin(weft__call *call, int fd, int flags);

static inline bool weft__send_begin(weft__call *call, int fd, int flags)
{
    return weft__call_begin_with(call, fd, flags) && !(flags & MSG_DONTWAIT);
}

/* weft__retry or weft__retry_all, as `flags` and the kind of socket require. */
ssize_t weft__receive(weft__call *call, int flags);

/* For an attempt to send; both take the caller's own `flags`. The first gives the flags for the
 * kernel, MSG_DONTWAIT among them. The second turns what libc's call returned, with errno as it
 * left it, into the attempt's result. */
int weft__send_flags(const weft__call *call, int flags);
ssize_t weft__send_result(weft__call *call, const struct sockaddr *address, int flags,
                          ssize_t from_libc);

/* An attempt, for the few calls that cannot be told not to wait. It makes the call, and has a
 * signal interrupt it if it does wait, which gives -EAGAIN. `ready` is what a poll has just said.
 */
ssize_t weft__call_briefly(weft__call *call, ssize_t (*blocking)(weft__call *call), bool ready);

/* Waits as a call in this direction would, but moves nothing. Returns what poll then says, or fails
 * as weft__retry does. */
int weft__wait_until_ready(int fd, int event, const char *name);

#endif
