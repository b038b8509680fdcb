/* The accept loop. <weft/server.h> has the full contract. This file uses only what any program
 * could: libc's calls, which are hooked, and Weft's public headers. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include <weft/weft.h>

#include "todo.h"

// BEGIN TASK 7.4
#define PAUSE_MICROSECONDS 10000

/* On the heap, with all that its task needs, in case the server's own stack is a shared one. */
typedef struct connection {
    int fd;
    weft_connection_fn serve;
    void *arg;
    weft_waitgroup *open;
} connection;

static void run_connection(void *arg)
{
    connection own = *(connection *)arg;
    free(arg);
    own.serve(own.fd, own.arg);
    close(own.fd);
    weft_waitgroup_done(own.open);
}

static int start_connection(const connection *details)
{
    connection *copy = malloc(sizeof *copy);
    if (copy)
        *copy = *details;
    weft_waitgroup_add(details->open, 1);
    int error = copy ? weft_go(run_connection, copy) : -ENOMEM;
    if (error) {
        free(copy);
        close(details->fd);
        weft_waitgroup_done(details->open);
    }
    return error;
}

static bool is_listening(int fd)
{
    /* A Unix socket that has been shut down still claims to listen. */
    struct pollfd state = {.fd = fd, .events = POLLRDHUP};
    if (poll(&state, 1, 0) > 0 && (state.revents & POLLRDHUP))
        return false;
    int listening = 0;
    socklen_t size = sizeof listening;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening;
}

static int accept_all(int listener, connection next)
{
    /* A busy listener never waits, and only a wait is ended by cancellation. */
    while (!weft_cancelled()) {
        next.fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        int error = next.fd < 0 ? -errno : start_connection(&next);
        if (error == 0 || error == -ECONNABORTED || error == -EINTR)
            continue;
        /* Ask, because accept reports EMFILE even for a listener that has been shut down. */
        if (error == -EBADF || !is_listening(listener))
            return 0;
        /* Trying again at once would fail again. Unlike weft_sleep, this waits without memory. */
        usleep(PAUSE_MICROSECONDS);
    }
    return -ECANCELED;
}
// END TASK

/* Accepts until it is stopped, then waits for its connections, even if it has been cancelled. */
int weft_serve(int listener, weft_connection_fn serve, void *arg)
{
    // BEGIN TASK 7.4
    if (!weft_hooks_active())
        return -ENOTSUP;
    if (!serve || !is_listening(listener))
        return -EINVAL;
    weft_waitgroup *open;
    int result = weft_waitgroup_create(&open);
    if (result)
        return result;
    result = accept_all(listener, (connection){.serve = serve, .arg = arg, .open = open});
    bool was_shielded = weft_shield(true);
    weft_waitgroup_wait(open);
    weft_shield(was_shielded);
    weft_waitgroup_destroy(open);
    return result;
    // END TASK
}
