/* accept has no flag for "do not wait", so an attempt polls first. That is safe only if nobody else
 * can take the connection in between. Other tasks are kept out by a lock. If a plain thread or
 * another process may have the listener, the call is also made with an interruption at hand. */
#include "call.h"

#include <netinet/in.h>

typedef struct accept_call {
    weft__call call;
    struct sockaddr *address;
    socklen_t *address_room;
    int flags;
} accept_call;

static ssize_t accept_blocking(weft__call *base)
{
    accept_call *call = WEFT__CONTAINER(base, accept_call, call);
    return weft__result(
        WEFT__LIBC(accept4)(base->ref.fd, call->address, call->address_room, call->flags));
}

static ssize_t attempt_accept(weft__call *call)
{
    weft__fd *entry = call->ref.entry;
    ssize_t result = -EAGAIN;
    call->no_event = false;
    weft__lock(&entry->notes.lock);
    if (weft__poll_now(call->ref.fd, POLLIN)) {
        bool own = weft__flags_of(entry) & WEFT__IS_OWN;
        result = own ? accept_blocking(call) : weft__call_briefly(call, accept_blocking, true);
    }
    weft__unlock(&entry->notes.lock);
    return result;
}

static bool is_listener(const weft__fd_ref *ref)
{
    unsigned flags = weft__flags_of(ref->entry);
    if ((flags & WEFT__IS_LISTENER) && (flags & WEFT__IS_OWN))
        return true;
    if (weft__socket_option(ref->fd, SO_ACCEPTCONN) != 1)
        return false;
    if (!(flags & WEFT__IS_LISTENER)) {
        bool tcp = weft__socket_option(ref->fd, SO_PROTOCOL) == IPPROTO_TCP;
        ref->entry->notes.flags |= WEFT__IS_LISTENER | (tcp ? WEFT__IS_TCP : 0);
    }
    return true;
}

/* What is wrong with its arguments, or may not wait, returns at once by itself. */
static bool may_wait(const accept_call *call)
{
    return !(call->flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) && is_listener(&call->call.ref) &&
           weft__wait_limit(&call->call) != 0;
}

static int accept_with(int fd, struct sockaddr *address, socklen_t *address_room, int flags)
{
    accept_call call = {{.name = "accept", .event = WEFT_READ, .attempt = attempt_accept},
                        address,
                        address_room,
                        flags};
    int accepted;
    if (weft__call_begin(&call.call, fd)) {
        ssize_t result = may_wait(&call) ? weft__retry(&call.call) : accept_blocking(&call.call);
        accepted = (int)weft__call_end(&call.call, result);
    } else {
        weft__note_shared(fd);
        accepted = WEFT__LIBC(accept4)(fd, address, address_room, flags);
    }
    weft__note_accepted(accepted, fd, flags);
    return accepted;
}

WEFT__HOOK int accept4(int fd, struct sockaddr *address, socklen_t *address_room, int flags)
{
    return accept_with(fd, address, address_room, flags);
}

WEFT__HOOK int accept(int fd, struct sockaddr *address, socklen_t *address_room)
{
    return accept_with(fd, address, address_room, 0);
}
