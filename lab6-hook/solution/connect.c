/* Connecting. connect has no flag for "do not wait", so this is the one place where a hook sets
 * O_NONBLOCK: for one system call, and never while the task is parked. */
#include "call.h"

#include "todo.h"

// BEGIN TASK 6.7
typedef struct connect_call {
    weft__call call;
    const struct sockaddr *address;
    socklen_t size;
    int unfinished; /* the kernel's first error for "not yet", which a timeout reports */
} connect_call;

static ssize_t connect_without_waiting(const connect_call *call)
{
    int fd = call->call.ref.fd;
    long flags = WEFT__SYSCALL(SYS_fcntl, fd, F_GETFL);
    if (flags < 0)
        return flags;
    WEFT__SYSCALL(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK);
    ssize_t result = weft__result(WEFT__LIBC(connect)(fd, call->address, call->size));
    WEFT__SYSCALL(SYS_fcntl, fd, F_SETFL, flags);
    return result;
}

/* Connecting again gives the outcome of the first try. Unlike reading SO_ERROR, it also leaves the
 * socket in the state that a blocking connect would. */
static ssize_t attempt_connect(weft__call *base)
{
    connect_call *call = WEFT__CONTAINER(base, connect_call, call);
    ssize_t result = connect_without_waiting(call);
    if (result != -EINPROGRESS && result != -EALREADY && result != -EAGAIN)
        return result;
    /* EAGAIN is a Unix socket's full backlog, and no event says when there is room. */
    base->no_event = result == -EAGAIN;
    if (!call->unfinished)
        call->unfinished = (int)result;
    return -EAGAIN;
}

static connect_call connect_call_to(const struct sockaddr *address, socklen_t size)
{
    return (connect_call){{.name = "connect", .event = WEFT_WRITE, .attempt = attempt_connect},
                          .address = address,
                          .size = size};
}
// END TASK

/* See connect(2), and SO_SNDTIMEO in socket(7): a call that may not wait, or whose time is up,
 * fails with EINPROGRESS, EALREADY or EAGAIN, whichever the kernel said first. */
WEFT__HOOK int connect(int fd, const struct sockaddr *address, socklen_t size)
{
    // BEGIN TASK 6.7
    connect_call call = connect_call_to(address, size);
    if (!weft__call_begin(&call.call, fd))
        return WEFT__LIBC(connect)(fd, address, size);
    ssize_t result = weft__retry(&call.call);
    return (int)weft__call_end(&call.call, result == -EAGAIN ? call.unfinished : result);
    // END TASK
}

/* The same path with a deadline of its own. It returns a negative errno value, and leaves errno
 * alone. */
int weft_connect_until(int fd, const struct sockaddr *address, socklen_t size, weft_time deadline)
{
    // BEGIN TASK 6.7
    connect_call call = connect_call_to(address, size);
    if (!weft__call_begin(&call.call, fd))
        return weft__hooked() ? -EBADF : -ENOTSUP;
    call.call.has_deadline = true;
    call.call.deadline = deadline;
    ssize_t result = weft__retry(&call.call);
    errno = call.call.saved_errno;
    return result == -EAGAIN ? -ETIMEDOUT : (int)result;
    // END TASK
}
