/* Receiving and sending. The given read and write hooks use your two attempts for sockets too. */
#include "call.h"

#include "todo.h"

/* One recvfrom that cannot wait, for a weft__transfer, into the part of the buffer after `done`. */
ssize_t weft__attempt_recvfrom(weft__call *call)
{
    WEFT_TODO("6.5", call);
}

/* See recv(2). Begin with weft__receive_begin, and leave the flags to weft__receive. */
WEFT__HOOK ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, struct sockaddr *address,
                            socklen_t *address_room)
{
    WEFT_TODO("6.5", fd, buffer, size, flags, address, address_room);
}

WEFT__HOOK ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    return recvfrom(fd, buffer, size, flags, NULL, NULL);
}

/* One sendto that cannot wait, for a weft__transfer, of the part of the buffer after `done`. Use
 * weft__send_flags and weft__send_result. */
ssize_t weft__attempt_sendto(weft__call *call)
{
    WEFT_TODO("6.6", call);
}

/* See send(2): on a blocking socket it sends everything. Begin with weft__send_begin. */
WEFT__HOOK ssize_t sendto(int fd, const void *buffer, size_t size, int flags,
                          const struct sockaddr *address, socklen_t address_size)
{
    WEFT_TODO("6.6", fd, buffer, size, flags, address, address_size);
}

WEFT__HOOK ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
    return sendto(fd, buffer, size, flags, NULL, 0);
}
