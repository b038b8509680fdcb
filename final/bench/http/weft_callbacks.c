/* Weft's event callbacks. */
#include <weft/weft.h>

#include "responder.h"

/* A short read has emptied the socket, as EAGAIN would have shown. */
static void on_readable(void *arg, int result)
{
    int fd = (int)(intptr_t)arg;
    if (result || !respond(fd) || weft_io_add(fd, WEFT_READ | WEFT_DRAINED, on_readable, arg))
        close(fd);
}

static void begin(void *fd)
{
    on_readable(fd, 0);
}

static void on_connection(void *arg, int result)
{
    int listener = *(int *)arg;
    for (intptr_t fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;)
        MUST(weft_go(begin, (void *)fd) == 0);
    MUST(result == 0 && weft_io_add(listener, WEFT_READ | WEFT_DRAINED, on_connection, arg) == 0);
}

static void start(void *listener)
{
    on_connection(listener, 0);
}

int main(int argc, char **argv)
{
    int listener = set_up(argc, argv, SOCK_NONBLOCK);
    return weft_run(settings.workers, start, &listener) != 0;
}
