/* The accept loop. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <weft/weft.h>

typedef struct client {
    int fd;
    weft_connection_fn serve;
    void *arg;
    weft_waitgroup *group;
} client;

static bool listening(int fd)
{
    int on = 0;
    socklen_t size = sizeof on;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &on, &size) == 0 && on;
}

static void run_client(void *arg)
{
    client c = *(client *)arg;
    free(arg);
    c.serve(c.fd, c.arg);
    close(c.fd);
    weft_waitgroup_done(c.group);
}

static void start_client(client c)
{
    client *copy = malloc(sizeof *copy);
    if (copy) {
        *copy = c;
        weft_waitgroup_add(c.group, 1);
        if (weft_go(run_client, copy) == 0)
            return;
        weft_waitgroup_done(c.group);
        free(copy);
    }
    close(c.fd);
}

int weft_serve(int listener, weft_connection_fn serve, void *arg)
{
    if (!weft_hooks_active())
        return -ENOTSUP;
    if (!serve || !listening(listener))
        return -EINVAL;
    weft_waitgroup *group;
    int result = weft_waitgroup_create(&group);
    if (result)
        return result;

    for (;;) {
        if (weft_cancelled()) {
            result = -ECANCELED;
            break;
        }
        int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0) {
            start_client((client){fd, serve, arg, group});
        } else if (errno != ECONNABORTED && errno != ECANCELED) {
            if (errno == EBADF || !listening(listener))
                break;
            usleep(5000);
        }
    }

    bool was_shielded = weft_shield(true);
    weft_waitgroup_wait(group);
    weft_shield(was_shielded);
    weft_waitgroup_destroy(group);
    return result;
}
