/* A descriptor's birth and death. These never wait, and do the same on every thread, with the hooks
 * on or off: they keep the table right (see given/notes.h). */
#include "call.h"

#include "todo.h"

/* libc's socket, and weft__note_socket. The descriptor is left exactly as the caller asked for it.
 */
WEFT__HOOK int socket(int domain, int type, int protocol)
{
    // BEGIN TASK 6.3
    int fd = WEFT__LIBC(socket)(domain, type, protocol);
    weft__note_socket(fd, domain, type, protocol);
    return fd;
    // END TASK
}

/* libc's close, and weft__forget (lab 5's weft_io_forget, made safe for a signal handler). Think
 * about which must come first. */
WEFT__HOOK int close(int fd)
{
    // BEGIN TASK 6.3
    /* Once it is closed, another thread may get the number, and we would forget theirs. */
    weft__forget(fd);
    return WEFT__LIBC(close)(fd);
    // END TASK
}
