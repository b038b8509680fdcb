/* Where several attempts on a socket would not add up to one blocking call by themselves. */
#include "call_state.h"

#include <limits.h>
#include <netinet/in.h>

atomic_bool weft__unusual_sockets;

/* The kernel ends a partial transfer on a broken TCP connection with its count, and keeps the error
 * for the next call. One more attempt would use that error up. */
static bool only_an_error_is_left(const weft__call *call, int events)
{
    int fd = call->ref.fd;
    if ((events & ~POLLPRI) != (POLLERR | POLLHUP) ||
        weft__socket_option(fd, SO_PROTOCOL) != IPPROTO_TCP)
        return false;
    int unread = 0;
    if (call->event == WEFT_READ)
        WEFT__SYSCALL(SYS_ioctl, fd, FIONREAD, &unread);
    return unread == 0;
}

/* The kernel also ends a read that has anything where urgent data begins. */
bool weft__ends_early(const weft__call *call)
{
    int events = weft__poll_now(call->ref.fd, call->event == WEFT_READ ? POLLPRI : 0), at_mark = 0;
    if (events & POLLPRI)
        WEFT__SYSCALL(SYS_ioctl, call->ref.fd, SIOCATMARK, &at_mark);
    return at_mark || only_an_error_is_left(call, events);
}

static ssize_t attempt_with_or_without_flag(weft__call *call)
{
    ssize_t result = call->attempt(call);
    return weft__refused_nowait(call, result) ? weft__attempt_without_flag(call) : result;
}

/* ---- Receiving. ---- */

/* How many bytes a stream has to hold before the call takes any: SO_RCVLOWAT, or for a peek with
 * MSG_WAITALL all of them. A peek at a Unix socket takes what there is. */
static size_t threshold_of(const weft__call *call)
{
    int fd = call->ref.fd, flags = call->flags;
    if ((flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL ||
        weft__socket_option(fd, SO_TYPE) != SOCK_STREAM ||
        ((flags & MSG_PEEK) && weft__socket_option(fd, SO_DOMAIN) == AF_UNIX))
        return 0;
    size_t size = call->size;
    if (call->vector && call->vector_count > 0 && call->vector_count <= IOV_MAX)
        size = weft__vector_size(call->vector, (size_t)call->vector_count);
    size_t wanted = flags & MSG_WAITALL ? size : (size_t)weft__socket_option(fd, SO_RCVLOWAT);
    return wanted <= 1 ? 0 : wanted < size ? wanted : size;
}

/* When the time is up, or the stream ends, the call takes whatever is there. */
static WEFT__COLD bool is_below_threshold(weft__call *call)
{
    size_t wanted = threshold_of(call);
    int held = 0;
    WEFT__STATE_OF(call)->has_threshold = wanted > 0;
    return wanted > 0 && (call->has_deadline ? call->deadline : weft__wait_limit(call)) != 0 &&
           !weft__poll_now(call->ref.fd, POLLRDHUP | POLLPRI) &&
           WEFT__SYSCALL(SYS_ioctl, call->ref.fd, FIONREAD, &held) == 0 && (size_t)held < wanted;
}

/* A datagram socket that has been shut down says so only to a call that would wait. */
static bool has_been_shut_down(const weft__call *call)
{
    const weft__registration *record = weft__registration_of(weft__io_driver_here(), &call->ref);
    int fd = call->ref.fd;
    return record && (record->seen & EPOLLRDHUP) &&
           weft__socket_option(fd, SO_TYPE) == SOCK_DGRAM &&
           (weft__poll_now(fd, POLLRDHUP) & POLLRDHUP);
}

ssize_t weft__attempt_to_receive(weft__call *call)
{
    bool may_have_threshold = (call->flags & MSG_WAITALL) ||
                              atomic_load_explicit(&weft__unusual_sockets, memory_order_relaxed);
    if (may_have_threshold && (call->kind & WEFT__IS_SOCKET) && is_below_threshold(call))
        return -EAGAIN;
    ssize_t result = attempt_with_or_without_flag(call);
    return result == -EAGAIN && call->waits > 0 && has_been_shut_down(call) ? 0 : result;
}

/* ---- Sending. ---- */

static bool has_waited_on_unix_socket(const weft__call *call)
{
    return call->waits > 0 && !(weft__flags_of(call->ref.entry) & WEFT__IS_TCP) &&
           weft__socket_option(call->ref.fd, SO_DOMAIN) == AF_UNIX;
}

/* A send that is waiting on a Unix socket raises no SIGPIPE, and learns why the peer has gone. Its
 * timeout begins again with each piece that it sends. */
static ssize_t resume_unix_send(weft__call *call)
{
    call->flags |= MSG_NOSIGNAL;
    ssize_t result = attempt_with_or_without_flag(call);
    int error = result == -EPIPE ? weft__socket_option(call->ref.fd, SO_ERROR) : 0;
    if (result > 0 && call->deadline != 0 && call->deadline != WEFT_NEVER)
        call->has_deadline = false;
    return error > 0 ? -error : result;
}

ssize_t weft__attempt_to_send(weft__call *call)
{
    /* Fast Open connects, which only the first attempt may do. */
    if (call->done > 0 || call->waits > 0)
        call->flags &= ~MSG_FASTOPEN;
    if (has_waited_on_unix_socket(call))
        return resume_unix_send(call);
    ssize_t result = attempt_with_or_without_flag(call);
    if (result == -EINPROGRESS && (call->flags & MSG_FASTOPEN) && weft__wait_limit(call) != 0)
        return -EAGAIN;
    return result;
}
