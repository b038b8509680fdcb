#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <unistd.h>

#include <weft/server.h>

typedef union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} endpoint;

/* Returns the address's size, or 0. */
static socklen_t parse(endpoint *out, const char *address, uint16_t port)
{
    out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    if (inet_pton(AF_INET, address, &out->v4.sin_addr) == 1)
        return sizeof out->v4;
    out->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    return inet_pton(AF_INET6, address, &out->v6.sin6_addr) == 1 ? sizeof out->v6 : 0;
}

int weft_listen(const char *address, uint16_t *port)
{
    endpoint local;
    socklen_t size = parse(&local, address ? address : "127.0.0.1", *port);
    if (size == 0)
        return -EINVAL;
    int fd = socket(local.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    /* The kernel lowers the backlog to net.core.somaxconn. */
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, &local.any, size) || listen(fd, INT_MAX) || getsockname(fd, &local.any, &size)) {
        int error = errno;
        close(fd);
        return -error;
    }
    *port = ntohs(local.any.sa_family == AF_INET ? local.v4.sin_port : local.v6.sin6_port);
    return fd;
}
