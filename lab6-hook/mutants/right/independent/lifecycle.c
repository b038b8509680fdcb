/* A descriptor's birth and death. */
#include "call.h"

WEFT__HOOK int socket(int domain, int type, int protocol)
{
    int fd = WEFT__LIBC(socket)(domain, type, protocol);
    weft__note_socket(fd, domain, type, protocol);
    return fd;
}

WEFT__HOOK int close(int fd)
{
    weft__forget(fd);
    return WEFT__LIBC(close)(fd);
}
