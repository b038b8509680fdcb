/* libevent, with persistent events and none of its buffering. */
#include <event2/event.h>

#include "responder.h"

static void on_readable(evutil_socket_t fd, short events, void *event)
{
    (void)events;
    if (!respond(fd)) {
        event_free(event);
        close(fd);
    }
}

static void on_connection(evutil_socket_t listener, short events, void *base)
{
    (void)events;
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;)
        event_add(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, event_self_cbarg()), NULL);
}

int main(int argc, char **argv)
{
    int listener = set_up(argc, argv, SOCK_NONBLOCK);
    struct event_base *base = event_base_new();
    event_add(event_new(base, listener, EV_READ | EV_PERSIST, on_connection, base), NULL);
    return event_base_dispatch(base);
}
