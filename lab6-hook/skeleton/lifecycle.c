/* A descriptor's birth and death. These never wait, and do the same on every thread, with the hooks
 * on or off: they keep the table right (see given/notes.h). */
#include "call.h"

#include "todo.h"

/* libc's socket, and weft__note_socket. The descriptor is left exactly as the caller asked for it.
 */
WEFT__HOOK int socket(int domain, int type, int protocol)
{
    WEFT_TODO("6.3", domain, type, protocol);
}

/* libc's close, and weft__forget (lab 5's weft_io_forget, made safe for a signal handler). Think
 * about which must come first. */
WEFT__HOOK int close(int fd)
{
    WEFT_TODO("6.3", fd);
}
