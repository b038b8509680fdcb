/* weft_serve with listeners that weft_listen does not make. */
#include <sys/socket.h>
#include <sys/un.h>

#include "given_support.h"

static void greet(int fd, void *unused)
{
    (void)unused;
    CHECK_EQ(write(fd, "!", 1), 1);
}

TASK(serve)
{
    return boxed(weft_serve((int)(intptr_t)arg, greet, NULL));
}

TEST_ON(1, a_server_stops_when_its_unix_listener_is_shut_down)
{
    static const int types[] = {SOCK_STREAM, SOCK_SEQPACKET, SOCK_STREAM | SOCK_NONBLOCK};
    for (size_t i = 0; i < 2 * WEFT__LENGTH(types); i++) {
        int type = types[i / 2], listener = socket(AF_UNIX, type, 0);
        /* The kernel chooses an abstract name. */
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        socklen_t size = sizeof address;
        CHECK_OK(bind(listener, (struct sockaddr *)&address, sizeof address.sun_family));
        CHECK_OK(getsockname(listener, (struct sockaddr *)&address, &size));
        CHECK_OK(listen(listener, 1));
        weft_task *server = parked(SPAWN(serve, boxed(listener)));

        int client = socket(AF_UNIX, type & ~SOCK_NONBLOCK, 0);
        CHECK_OK(connect(client, (struct sockaddr *)&address, size));
        CHECK_EQ(read(client, (char[1]){0}, 1), 1);
        CHECK_OK(shutdown(listener, i % 2 ? SHUT_RD : SHUT_RDWR));
        CHECK_OK(joined(server));
        close(client);
        close(listener);
    }
}
