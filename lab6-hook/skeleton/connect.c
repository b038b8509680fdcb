/* Connecting. connect has no flag for "do not wait", so this is the one place where a hook sets
 * O_NONBLOCK: for one system call, and never while the task is parked. */
#include "call.h"

#include "todo.h"

/* See connect(2), and SO_SNDTIMEO in socket(7): a call that may not wait, or whose time is up,
 * fails with EINPROGRESS, EALREADY or EAGAIN, whichever the kernel said first. */
WEFT__HOOK int connect(int fd, const struct sockaddr *address, socklen_t size)
{
    WEFT_TODO("6.7", fd, address, size);
}

/* The same path with a deadline of its own. It returns a negative errno value, and leaves errno
 * alone. */
int weft_connect_until(int fd, const struct sockaddr *address, socklen_t size, weft_time deadline)
{
    WEFT_TODO("6.7", fd, address, size, deadline);
}
