/* accept has no flag for "do not wait", so an attempt polls first. That is safe only if nobody else
 * can take the connection in between. Other tasks are kept out by a lock. If a plain thread or
 * another process may have the listener, the policy has to look after the call. */
#include "hooks.h"

#include <netinet/in.h>

static ssize_t accept_blocking(weft__call *call)
{
    return weft__result(
        WEFT__LIBC(accept4)(call->ref.fd, call->address, call->address_room, call->flags));
}

static ssize_t attempt_accept(weft__call *call)
{
    weft__fd *entry = call->ref.entry;
    ssize_t result = -EAGAIN;
    call->no_event = false;
    weft__lock(&entry->state.lock);
    if (weft__is_ready(call)) {
        bool own = weft__flags_of(entry) & WEFT__IS_OWN;
        result = own ? accept_blocking(call) : weft__attempt_blocking(call, accept_blocking, true);
    }
    weft__unlock(&entry->state.lock);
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
        ref->entry->state.flags |= WEFT__IS_LISTENER | (tcp ? WEFT__IS_TCP : 0);
    }
    return true;
}

WEFT__HOOK int accept4(int fd, struct sockaddr *address, socklen_t *address_room, int flags)
{
    weft__call call = {"accept", attempt_accept,     WEFT_READ,
                       flags,    .address = address, .address_room = address_room};
    int accepted;
    if (weft__call_begin(&call, fd)) {
        /* A call with wrong arguments, or one that may not wait, returns at once by itself. */
        bool waits = !(flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) && is_listener(&call.ref) &&
                     weft__wait_limit(&call) != 0;
        ssize_t result = waits ? weft__retry(&call) : accept_blocking(&call);
        accepted = (int)weft__call_end(&call, result);
    } else {
        weft__record_shared(fd);
        accepted = WEFT__LIBC(accept4)(fd, address, address_room, flags);
    }
    weft__record_accepted(accepted, fd, flags);
    return accepted;
}

WEFT__HOOK int accept(int fd, struct sockaddr *address, socklen_t *address_room)
{
    return accept4(fd, address, address_room, 0);
}
