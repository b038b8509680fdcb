/* The accept loop. <weft/server.h> has the full contract. This file uses only what any program
 * could: libc's calls, which are hooked, and Weft's public headers. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include <weft/weft.h>

#include "todo.h"

/* Accepts until it is stopped, then waits for its connections, even if it has been cancelled. */
int weft_serve(int listener, weft_connection_fn serve, void *arg)
{
    WEFT_TODO("7.4", listener, serve, arg);
}
