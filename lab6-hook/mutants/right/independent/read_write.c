/* read and write. */
#include "call.h"

ssize_t weft__attempt_read(weft__call *call)
{
    char *at = call->buffer + call->done;
    size_t left = call->size - call->done;
    ssize_t got =
        call->kind & WEFT__IS_SOCKET
            ? WEFT__LIBC(recvfrom)(call->ref.fd, at, left, call->flags | MSG_DONTWAIT,
                                   call->address, call->address_room)
            : WEFT__LIBC(preadv2)(call->ref.fd, &(struct iovec){at, left}, 1, -1, RWF_NOWAIT);
    return got < 0 ? -errno : got;
}

WEFT__HOOK ssize_t read(int fd, void *buffer, size_t size)
{
    weft__call call = {.name = "read", .attempt = weft__attempt_read, .event = WEFT_READ};
    call.buffer = buffer;
    call.size = size;
    if (weft__transfer_begin(&call, fd) && size > 0)
        return weft__call_end(&call, weft__retry(&call));
    return WEFT__LIBC(read)(fd, buffer, size);
}

int weft__send_flags(const weft__call *call)
{
    int flags = call->flags | MSG_DONTWAIT;
    return call->done ? flags | MSG_NOSIGNAL : flags;
}

ssize_t weft__attempt_write(weft__call *call)
{
    char *at = call->buffer + call->done;
    size_t left = call->size - call->done;
    if (call->kind & WEFT__IS_SOCKET)
        return WEFT__SYSCALL(SYS_sendto, call->ref.fd, at, left, weft__send_flags(call),
                             call->address, call->address_size);
    return weft__result(
        WEFT__LIBC(pwritev2)(call->ref.fd, &(struct iovec){at, left}, 1, -1, RWF_NOWAIT));
}

WEFT__HOOK ssize_t write(int fd, const void *buffer, size_t size)
{
    weft__call call = {.name = "write", .attempt = weft__attempt_write, .event = WEFT_WRITE};
    call.buffer = (char *)buffer;
    call.size = size;
    if (weft__transfer_begin(&call, fd) && (size > 0 || (call.kind & WEFT__IS_SOCKET)))
        return weft__call_end(&call, weft__retry_all(&call));
    return WEFT__LIBC(write)(fd, buffer, size);
}
