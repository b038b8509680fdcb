/* Connecting. */
#include "call.h"

#include "sys.h"

typedef struct connecting {
    weft__call call;
    const struct sockaddr *address;
    socklen_t size;
    long first_not_yet;
} connecting;

static ssize_t try_connect(weft__call *call)
{
    connecting *c = WEFT__CONTAINER(call, connecting, call);
    int fd = call->ref.fd;
    long flags = WEFT__SYSCALL(SYS_fcntl, fd, F_GETFL);
    if (flags < 0)
        return flags;
    WEFT__SYSCALL(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK);
    long result = WEFT__SYSCALL(SYS_connect, fd, c->address, c->size);
    WEFT__SYSCALL(SYS_fcntl, fd, F_SETFL, flags);
    if (result != -EINPROGRESS && result != -EALREADY && result != -EAGAIN)
        return result;
    if (!c->first_not_yet)
        c->first_not_yet = result;
    call->no_event = result == -EAGAIN;
    return -EAGAIN;
}

static connecting connecting_to(const struct sockaddr *address, socklen_t size)
{
    return (connecting){.call = {.name = "connect", .event = WEFT_WRITE, .attempt = try_connect},
                        .address = address,
                        .size = size};
}

WEFT__HOOK int connect(int fd, const struct sockaddr *address, socklen_t size)
{
    connecting c = connecting_to(address, size);
    if (!weft__call_begin(&c.call, fd))
        return WEFT__LIBC(connect)(fd, address, size);
    ssize_t result = weft__retry(&c.call);
    return (int)weft__call_end(&c.call, result == -EAGAIN ? c.first_not_yet : result);
}

int weft_connect_until(int fd, const struct sockaddr *address, socklen_t size, weft_time deadline)
{
    if (!weft_hooks_active())
        return -ENOTSUP;
    connecting c = connecting_to(address, size);
    c.call.has_deadline = true;
    c.call.deadline = deadline;
    if (!weft__call_begin(&c.call, fd))
        return -EBADF;
    ssize_t result = weft__retry(&c.call);
    errno = c.call.saved_errno;
    return result == -EAGAIN ? -ETIMEDOUT : (int)result;
}
