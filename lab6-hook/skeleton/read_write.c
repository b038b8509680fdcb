/* read and write. The given recv, recvfrom, send and sendto use your two attempts too. */
#include "call.h"

#include "todo.h"

/* One read that cannot wait, into the part of the buffer after `done`. For a socket it is recvfrom,
 * with the call's flags and address. For anything else it is preadv2, at the current offset. */
ssize_t weft__attempt_read(weft__call *call)
{
    WEFT_TODO("6.5", call);
}

/* See read(2). A read of 0 bytes is libc's: it never waits, where a recvfrom of 0 bytes does. */
WEFT__HOOK ssize_t read(int fd, void *buffer, size_t size)
{
    WEFT_TODO("6.5", fd, buffer, size);
}

/* The flags for one attempt to send: the call's own, and the one that keeps it from waiting. A send
 * that has moved anything returns its count, so it must no longer raise SIGPIPE. */
int weft__send_flags(const weft__call *call)
{
    WEFT_TODO("6.6", call);
}

/* One write that cannot wait, of the part of the buffer after `done`. For a socket it is sendto,
 * with weft__send_flags and the call's address. For anything else it is pwritev2. */
ssize_t weft__attempt_write(weft__call *call)
{
    WEFT_TODO("6.6", call);
}

/* See write(2): on a blocking descriptor it writes everything. A write of 0 bytes is libc's, except
 * on a socket, where it may be an empty datagram that has to wait for room. */
WEFT__HOOK ssize_t write(int fd, const void *buffer, size_t size)
{
    WEFT_TODO("6.6", fd, buffer, size);
}
