/* Scenarios for descriptors, through the hooks. */
#include <netinet/in.h>
#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "soak.h"

enum {
    LARGEST_PIECE = 200000,
    PIECES = 12,
    PERIOD = 251
};

typedef struct stream {
    int from, to;
    size_t written, read;
} stream;

static bool may_retry(void)
{
    return errno == EAGAIN || gave_up(-errno);
}

static void open_tcp(stream *stream)
{
    uint16_t port = 0;
    int listener = weft_listen(NULL, &port);
    REQUIRE(listener >= 0);
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    stream->to = socket(AF_INET, SOCK_STREAM, 0);
    while (connect(stream->to, (struct sockaddr *)&address, sizeof address) && errno != EISCONN)
        REQUIRE(may_retry() || errno == EALREADY);
    while ((stream->from = accept(listener, NULL, NULL)) < 0)
        REQUIRE(may_retry());
    close(listener);
    setsockopt(stream->to, SOL_SOCKET, SO_SNDBUF, &(int){LARGEST_PIECE / 2}, sizeof(int));
    /* The reader closes last, with a reset, so that no port is left in TIME_WAIT. */
    setsockopt(stream->from, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
}

static stream *open_stream(void)
{
    stream *new = allocate(sizeof *new);
    if (one_in(3)) {
        open_tcp(new);
        return new;
    }
    int ends[2];
    REQUIRE((one_in(2) ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
    new->from = ends[0];
    new->to = ends[1];
    return new;
}

/* A pipe refuses, and then has none. */
static void maybe_limit_waits(int fd, int option)
{
    struct timeval limit = {.tv_usec = one_in(2) ? 0 : 1 + below(300)};
    setsockopt(fd, SOL_SOCKET, option, &limit, sizeof limit);
}

static size_t some_size(void)
{
    return 1 + below(one_in(3) ? LARGEST_PIECE : 100);
}

static void *write_pattern(void *arg)
{
    stream *stream = arg;
    unsigned char *piece = allocate(LARGEST_PIECE);
    maybe_limit_waits(stream->to, SO_SNDTIMEO);
    for (int i = 0; i < PIECES; i++) {
        size_t size = some_size(), half = size / 2;
        for (size_t at = 0; at < size; at++)
            piece[at] = (stream->written + at) % PERIOD;
        struct iovec halves[] = {{piece, half}, {piece + half, size - half}};
        ssize_t moved = one_in(2) ? write(stream->to, piece, size) : writev(stream->to, halves, 2);
        REQUIRE(moved > 0 || (moved < 0 && may_retry()));
        stream->written += moved > 0 ? (size_t)moved : 0;
        dawdle();
    }
    free(piece);
    return boxed(close(stream->to));
}

/* Returns whether it has reached the end, as it does unless it is cancelled. */
static void *read_pattern(void *arg)
{
    stream *stream = arg;
    unsigned char *piece = allocate(LARGEST_PIECE);
    maybe_limit_waits(stream->from, SO_RCVTIMEO);
    ssize_t moved;
    do {
        if (one_in(4))
            REQUIRE(poll(&(struct pollfd){stream->from, POLLIN, 0}, 1, (int)below(3) - 1) >= 0 ||
                    may_retry());
        moved = read(stream->from, piece, some_size());
        REQUIRE(moved >= 0 || may_retry());
        for (ssize_t at = 0; at < moved; at++)
            REQUIRE(piece[at] == stream->read++ % PERIOD);
    } while (moved > 0 || (moved < 0 && errno != ECANCELED));
    free(piece);
    return boxed(moved == 0);
}

/* The bytes that writes have counted arrive in order, though readers take over from each other. */
void *soak_stream(void *unused)
{
    stream *stream = open_stream();
    weft_task *writer = start("writer", write_pattern, stream);
    for (bool at_end = false; !at_end;) {
        weft_task *reader = start("reader", read_pattern, stream);
        maybe_cancel(reader);
        if (one_in(3))
            maybe_cancel(writer);
        at_end = finish(reader);
    }
    REQUIRE(finish(writer) == 0);
    REQUIRE(stream->read == stream->written);
    totals.bytes += stream->read;
    close(stream->from);
    free(stream);
    return unused;
}

static void *wait_for_the_end(void *arg)
{
    const stream *stream = arg;
    char byte;
    long result;
    do {
        result = one_in(2) ? read(stream->from, &byte, 1)
                           : poll(&(struct pollfd){stream->from, POLLIN, 0}, 1, -1);
    } while (result < 0 && errno == ENOMEM);
    REQUIRE(result >= 0 || errno == EBADF || gave_up(-errno));
    return NULL;
}

/* Closing either end ends every wait. Ours is closed by dup2: after a plain close, a waiter that
 * came late could find another scenario's descriptor under that number. */
void *soak_close(void *unused)
{
    stream *stream = open_stream();
    weft_task *waiters[4];
    for (int i = 0; i < 4; i++)
        waiters[i] = start("waiter", wait_for_the_end, stream);
    maybe_cancel(waiters[0]);
    bool ours = one_in(2);
    if (ours) {
        int ended[2];
        REQUIRE(pipe(ended) == 0 && close(ended[1]) == 0);
        REQUIRE(dup2(ended[0], stream->from) == stream->from && close(ended[0]) == 0);
    } else {
        close(stream->to);
    }
    for (int i = 0; i < 4; i++)
        finish(waiters[i]);
    if (ours)
        close(stream->to);
    close(stream->from);
    free(stream);
    return unused;
}
