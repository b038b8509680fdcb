/* Receiving and sending. The given read and write hooks use your two attempts for sockets too. */
#include "call.h"

#include "todo.h"

/* One recvfrom that cannot wait, for a weft__transfer, into the part of the buffer after `done`. */
ssize_t weft__attempt_recvfrom(weft__call *call)
{
    // BEGIN TASK 6.5
    const weft__transfer *transfer = WEFT__CONTAINER(call, weft__transfer, call);
    return weft__result(WEFT__LIBC(recvfrom)(
        call->ref.fd, transfer->buffer + call->done, call->size - call->done,
        transfer->flags | MSG_DONTWAIT, transfer->address, transfer->address_room));
    // END TASK
}

/* See recv(2). Begin with weft__receive_begin, and leave the flags to weft__receive. */
WEFT__HOOK ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, struct sockaddr *address,
                            socklen_t *address_room)
{
    // BEGIN TASK 6.5
    weft__transfer transfer = {
        {.name = "recv", .event = WEFT_READ, .attempt = weft__attempt_recvfrom, .size = size},
        .buffer = buffer,
        .flags = flags,
        .address = address,
        .address_room = address_room,
    };
    if (!weft__receive_begin(&transfer.call, fd, flags))
        return WEFT__LIBC(recvfrom)(fd, buffer, size, flags, address, address_room);
    return weft__call_end(&transfer.call, weft__receive(&transfer.call, flags));
    // END TASK
}

WEFT__HOOK ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    return recvfrom(fd, buffer, size, flags, NULL, NULL);
}

/* One sendto that cannot wait, for a weft__transfer, of the part of the buffer after `done`. Use
 * weft__send_flags and weft__send_result. */
ssize_t weft__attempt_sendto(weft__call *call)
{
    // BEGIN TASK 6.6
    const weft__transfer *transfer = WEFT__CONTAINER(call, weft__transfer, call);
    ssize_t sent = WEFT__LIBC(sendto)(
        call->ref.fd, transfer->buffer + call->done, call->size - call->done,
        weft__send_flags(call, transfer->flags), transfer->address, transfer->address_size);
    return weft__send_result(call, transfer->address, transfer->flags, sent);
    // END TASK
}

/* See send(2): on a blocking socket it sends everything. Begin with weft__send_begin. */
WEFT__HOOK ssize_t sendto(int fd, const void *buffer, size_t size, int flags,
                          const struct sockaddr *address, socklen_t address_size)
{
    // BEGIN TASK 6.6
    weft__transfer transfer = {
        {.name = "send", .event = WEFT_WRITE, .attempt = weft__attempt_sendto, .size = size},
        .buffer = (char *)buffer,
        .flags = flags,
        .address = (struct sockaddr *)address,
        .address_size = address_size,
    };
    if (!weft__send_begin(&transfer.call, fd, flags))
        return WEFT__LIBC(sendto)(fd, buffer, size, flags, address, address_size);
    return weft__call_end(&transfer.call, weft__retry_all(&transfer.call));
    // END TASK
}

WEFT__HOOK ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
    return sendto(fd, buffer, size, flags, NULL, 0);
}
