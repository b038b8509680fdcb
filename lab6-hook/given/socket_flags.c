/* What the flags of recv and send, and a socket's options, mean for waiting. */
#include "call.h"

#include <netinet/in.h>

/* Other kinds of socket ignore these two flags, and wait as usual. */
static WEFT__COLD bool is_special_queue(int fd, int flags)
{
    if ((flags & MSG_OOB) && weft__socket_option(fd, SO_TYPE) == SOCK_STREAM)
        return true;
    int domain = weft__socket_option(fd, SO_DOMAIN);
    return (flags & MSG_ERRQUEUE) && domain != AF_UNIX && domain != AF_NETLINK;
}

bool weft__receive_begin(weft__call *call, int fd, int flags)
{
    if (flags & MSG_OOB)
        weft__unusual_sockets = true;
    if ((flags & (MSG_OOB | MSG_ERRQUEUE)) && weft__hooked() && is_special_queue(fd, flags))
        flags |= MSG_DONTWAIT;
    if (!weft__call_begin_with(call, fd, flags))
        return false;
    if (flags & MSG_PEEK)
        weft__note_ready(0);
    return !(flags & MSG_DONTWAIT);
}

/* A wait for a stream to hold some number of bytes, without taking them. */
typedef struct fill {
    weft__call call;
    size_t wanted;
} fill;

static ssize_t attempt_fill(weft__call *call)
{
    int held = 0;
    if (weft__poll_now(call->ref.fd, POLLRDHUP | POLLPRI) ||
        WEFT__SYSCALL(SYS_ioctl, call->ref.fd, FIONREAD, &held) < 0)
        return 0;
    return (size_t)held >= WEFT__CONTAINER(call, fill, call)->wanted ? 0 : -EAGAIN;
}

/* When the time is up, the call takes whatever is there. */
static ssize_t receive_once_filled(weft__call *call, size_t wanted)
{
    fill fill = {*call, wanted < call->size ? wanted : call->size};
    fill.call.attempt = attempt_fill;
    fill.call.is_choosy = true;
    ssize_t result = weft__retry(&fill.call);
    if (result < 0 && result != -EAGAIN)
        return result;
    call->has_deadline = fill.call.has_deadline;
    call->deadline = result == -EAGAIN ? 0 : fill.call.deadline;
    return weft__retry(call);
}

static WEFT__COLD ssize_t receive_with_threshold(weft__call *call, int flags)
{
    int fd = call->ref.fd;
    if (weft__socket_option(fd, SO_TYPE) != SOCK_STREAM)
        return weft__retry(call);
    if ((flags & MSG_WAITALL) && !(flags & MSG_PEEK))
        return weft__retry_all(call);
    /* A peek at a Unix socket takes what there is. */
    if ((flags & MSG_PEEK) && weft__socket_option(fd, SO_DOMAIN) == AF_UNIX)
        return weft__retry(call);
    size_t wanted = flags & MSG_WAITALL ? call->size : (size_t)weft__socket_option(fd, SO_RCVLOWAT);
    return wanted > 1 ? receive_once_filled(call, wanted) : weft__retry(call);
}

ssize_t weft__receive(weft__call *call, int flags)
{
    if ((flags & MSG_WAITALL) || atomic_load_explicit(&weft__unusual_sockets, memory_order_relaxed))
        return receive_with_threshold(call, flags);
    call->plain_read = flags == 0 && call->size > 0;
    return weft__retry(call);
}

static bool has_waited_on_unix_socket(const weft__call *call)
{
    return call->waits > 0 && !(weft__flags_of(call->ref.entry) & WEFT__IS_TCP) &&
           weft__socket_option(call->ref.fd, SO_DOMAIN) == AF_UNIX;
}

/* A send that has moved anything returns its count, and raises no SIGPIPE. Nor does one that was
 * waiting on a Unix socket. Fast Open connects, which only the first attempt may do. */
int weft__send_flags(const weft__call *call, int flags)
{
    if (call->done > 0 || has_waited_on_unix_socket(call))
        flags |= MSG_NOSIGNAL;
    if (call->done > 0 || call->waits > 0)
        flags &= ~MSG_FASTOPEN;
    return flags | MSG_DONTWAIT;
}

ssize_t weft__send_result(weft__call *call, const struct sockaddr *address, int flags,
                          ssize_t from_libc)
{
    ssize_t result = weft__result(from_libc);
    if (result == -EINPROGRESS && (flags & MSG_FASTOPEN) && weft__wait_limit(call) != 0)
        return -EAGAIN;
    /* A send that is waiting there learns why the peer has gone; a new one would not. */
    if (result == -EPIPE && has_waited_on_unix_socket(call)) {
        int error = weft__socket_option(call->ref.fd, SO_ERROR);
        return error > 0 ? -error : result;
    }
    /* And its timeout begins again with each piece that it sends. */
    if (result > 0 && call->deadline != 0 && call->deadline != WEFT_NEVER &&
        has_waited_on_unix_socket(call))
        call->has_deadline = false;
    /* Room in a Unix socket that is named, not connected to, makes no event. */
    call->no_event =
        result == -EAGAIN && address && weft__socket_option(call->ref.fd, SO_DOMAIN) == AF_UNIX;
    return result;
}
