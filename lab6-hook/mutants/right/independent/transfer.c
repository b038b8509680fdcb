/* Receiving and sending. */
#include "call.h"

ssize_t weft__attempt_recvfrom(weft__call *call)
{
    weft__transfer *t = WEFT__CONTAINER(call, weft__transfer, call);
    return weft__result(WEFT__LIBC(recvfrom)(call->ref.fd, t->buffer + call->done,
                                             call->size - call->done, t->flags | MSG_DONTWAIT,
                                             t->address, t->address_room));
}

WEFT__HOOK ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, struct sockaddr *address,
                            socklen_t *address_room)
{
    weft__transfer t = {
        .call = {.name = "recv",
                 .event = WEFT_READ,
                 .attempt = weft__attempt_recvfrom,
                 .size = size},
        .buffer = buffer,
        .address = address,
        .address_room = address_room,
        .flags = flags,
    };
    if (!weft__receive_begin(&t.call, fd, flags))
        return WEFT__LIBC(recvfrom)(fd, buffer, size, flags, address, address_room);
    return weft__call_end(&t.call, weft__receive(&t.call, flags));
}

WEFT__HOOK ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    return recvfrom(fd, buffer, size, flags, NULL, NULL);
}

ssize_t weft__attempt_sendto(weft__call *call)
{
    weft__transfer *t = WEFT__CONTAINER(call, weft__transfer, call);
    int flags = weft__send_flags(call, t->flags);
    ssize_t sent = WEFT__LIBC(sendto)(call->ref.fd, t->buffer + call->done, call->size - call->done,
                                      flags, t->address, t->address_size);
    return weft__send_result(call, t->address, t->flags, sent);
}

WEFT__HOOK ssize_t sendto(int fd, const void *buffer, size_t size, int flags,
                          const struct sockaddr *address, socklen_t address_size)
{
    weft__transfer t = {
        .call = {.name = "send",
                 .event = WEFT_WRITE,
                 .attempt = weft__attempt_sendto,
                 .size = size},
        .buffer = (char *)buffer,
        .address = (struct sockaddr *)address,
        .address_size = address_size,
        .flags = flags,
    };
    if (!weft__send_begin(&t.call, fd, flags))
        return WEFT__LIBC(sendto)(fd, buffer, size, flags, address, address_size);
    return weft__call_end(&t.call, weft__retry_all(&t.call));
}

WEFT__HOOK ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
    return sendto(fd, buffer, size, flags, NULL, 0);
}
