/* The part that every benchmark server shares, so that they differ only in how they wait.
 *
 *     server COUNTER_FILE WORKERS WORK_STEPS keep|close|timeout
 *
 * It prints its port, serves loopback until it is killed, and counts requests in the file. With
 * `timeout` it keeps connections alive, and the blocking servers set SO_RCVTIMEO on them. */
#ifndef RESPONDER_H
#define RESPONDER_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../bench.h"

static struct {
    unsigned workers;
    long work_steps;
    bool keep_alive, timeout;
    atomic_long *requests;
} settings;

/* Returns the listener. */
static inline int set_up(int argc, char **argv, int socket_flags)
{
    MUST(argc == 5);
    int counter = open(argv[1], O_RDWR);
    settings.requests = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, counter, 0);
    MUST(settings.requests != MAP_FAILED);
    settings.workers = (unsigned)atoi(argv[2]);
    settings.work_steps = atol(argv[3]);
    settings.keep_alive = strcmp(argv[4], "close") != 0;
    settings.timeout = strcmp(argv[4], "timeout") == 0;
    signal(SIGPIPE, SIG_IGN);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | socket_flags, 0);
    MUST(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, INT_MAX) == 0);
    MUST(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return listener;
}

/* One read and one write. Returns whether the connection goes on. The load generators send one
 * small request at a time, so a read holds a whole one; examples/ has a server for real clients. */
static inline bool respond(int fd)
{
    char request[1024];
    ssize_t size = read(fd, request, sizeof request);
    if (size <= 0)
        return size < 0 && errno == EAGAIN && !settings.timeout;
    MUST(size >= 4 && memcmp(request + size - 4, "\r\n\r\n", 4) == 0);

    uint64_t digest = (uint64_t)size;
    for (long step = 0; step < settings.work_steps; step++)
        digest = digest * 6364136223846793005U + 1442695040888963407U;
    char response[] = "HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\nHello, world ?";
    response[sizeof response - 2] = (char)('a' + (digest >> 60));
    atomic_fetch_add_explicit(settings.requests, 1, memory_order_relaxed);
    return write(fd, response, sizeof response - 1) > 0 && settings.keep_alive;
}

/* A whole connection, in blocking code. */
static inline void converse(int fd)
{
    if (settings.timeout)
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 30},
                   sizeof(struct timeval));
    while (respond(fd))
        continue;
    close(fd);
}

#endif
