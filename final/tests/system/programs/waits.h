/* Blocking code that knows nothing of Weft. Also valid C++. */
#ifndef WAITS_H
#define WAITS_H

#include <poll.h>
#include <sys/socket.h>

#include "check.h"

/* With a size that the compiler cannot see, a fortified build calls __read_chk and its kin. */
static volatile size_t one = 1;

static inline int by_read(int fd)
{
    char byte[4];
    return read(fd, byte, one) == 1 ? byte[0] : -1;
}

static inline int by_recv(int fd)
{
    char byte[4];
    return recv(fd, byte, one, 0) == 1 ? byte[0] : -1;
}

static inline int by_poll(int fd)
{
    struct pollfd wanted[1] = {{fd, POLLIN, 0}};
    return poll(wanted, one, -1) == 1 ? by_read(fd) : -1;
}

#endif
