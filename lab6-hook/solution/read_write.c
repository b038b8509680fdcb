/* read and write. The given recv, recvfrom, send and sendto use your two attempts too. */
#include "call.h"

#include "todo.h"

/* One read that cannot wait, into the part of the buffer after `done`. For a socket it is recvfrom,
 * with the call's flags and address. For anything else it is preadv2, at the current offset. */
ssize_t weft__attempt_read(weft__call *call)
{
    // BEGIN TASK 6.5
    struct iovec rest = {call->buffer + call->done, call->size - call->done};
    if (!(call->kind & WEFT__IS_SOCKET))
        return weft__result(WEFT__LIBC(preadv2)(call->ref.fd, &rest, 1, -1, RWF_NOWAIT));
    int flags = call->flags | MSG_DONTWAIT;
    return weft__result(WEFT__LIBC(recvfrom)(call->ref.fd, rest.iov_base, rest.iov_len, flags,
                                             call->address, call->address_room));
    // END TASK
}

/* See read(2). A read of 0 bytes is libc's: it never waits, where a recvfrom of 0 bytes does. */
WEFT__HOOK ssize_t read(int fd, void *buffer, size_t size)
{
    // BEGIN TASK 6.5
    weft__call call = {.name = "read",
                       .event = WEFT_READ,
                       .attempt = weft__attempt_read,
                       .buffer = buffer,
                       .size = size};
    if (size == 0 || !weft__transfer_begin(&call, fd))
        return WEFT__LIBC(read)(fd, buffer, size);
    return weft__call_end(&call, weft__retry(&call));
    // END TASK
}

/* The flags for one attempt to send: the call's own, and the one that keeps it from waiting. A send
 * that has moved anything returns its count, so it must no longer raise SIGPIPE. */
int weft__send_flags(const weft__call *call)
{
    // BEGIN TASK 6.6
    return call->flags | MSG_DONTWAIT | (call->done > 0 ? MSG_NOSIGNAL : 0);
    // END TASK
}

/* One write that cannot wait, of the part of the buffer after `done`. For a socket it is sendto,
 * with weft__send_flags and the call's address. For anything else it is pwritev2. */
ssize_t weft__attempt_write(weft__call *call)
{
    // BEGIN TASK 6.6
    struct iovec rest = {call->buffer + call->done, call->size - call->done};
    if (!(call->kind & WEFT__IS_SOCKET))
        return weft__result(WEFT__LIBC(pwritev2)(call->ref.fd, &rest, 1, -1, RWF_NOWAIT));
    int flags = weft__send_flags(call);
    return weft__result(WEFT__LIBC(sendto)(call->ref.fd, rest.iov_base, rest.iov_len, flags,
                                           call->address, call->address_size));
    // END TASK
}

/* See write(2): on a blocking descriptor it writes everything. A write of 0 bytes is libc's, except
 * on a socket, where it may be an empty datagram that has to wait for room. */
WEFT__HOOK ssize_t write(int fd, const void *buffer, size_t size)
{
    // BEGIN TASK 6.6
    weft__call call = {.name = "write",
                       .event = WEFT_WRITE,
                       .attempt = weft__attempt_write,
                       .buffer = (char *)buffer,
                       .size = size};
    if (!weft__transfer_begin(&call, fd) || (size == 0 && !(call.kind & WEFT__IS_SOCKET)))
        return WEFT__LIBC(write)(fd, buffer, size);
    return weft__call_end(&call, weft__retry_all(&call));
    // END TASK
}
