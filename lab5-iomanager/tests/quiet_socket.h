// For the explored tests: a socket that is neither readable nor writable until make_ready.
#ifndef QUIET_SOCKET_H
#define QUIET_SOCKET_H

#include <sys/socket.h>
#include <unistd.h>

#include "explore.h"
#include "io_driver.h"

struct quiet_socket {
    int fd, peer;
};

static inline struct quiet_socket open_quiet(void)
{
    static const char filling[8192];
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    CHECK_OK(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)));
    while (write(ends[0], filling, sizeof filling) > 0)
        continue;
    return (struct quiet_socket){ends[0], ends[1]};
}

// In both directions, and for good.
static inline void make_ready(struct quiet_socket quiet)
{
    char filling[8192];
    CHECK_EQ(write(quiet.peer, "x", 1), 1);
    while (read(quiet.peer, filling, sizeof filling) > 0)
        continue;
}

static inline void close_quiet(struct quiet_socket quiet)
{
    close(quiet.fd);
    close(quiet.peer);
}

static inline weft__fd_ref current_ref(struct quiet_socket quiet)
{
    weft__fd_ref ref;
    CHECK_OK(weft__fd_ref_init(&ref, quiet.fd));
    return ref;
}

static inline int random_direction(void)
{
    return test_random_below(2) ? WEFT_READ : WEFT_WRITE;
}

#endif
