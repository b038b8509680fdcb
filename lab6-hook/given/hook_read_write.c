/* read, write, readv and writev, which take any kind of descriptor. */
#include "call.h"

#include <limits.h>

#include "vector.h"

typedef struct vector_call {
    weft__call call;
    const struct iovec *buffers;
    int count;
    bool on_socket;
    /* What is left to move. */
    const struct iovec *rest;
    size_t rest_count;
    struct iovec spare;
} vector_call;

static vector_call *vector_of(weft__call *call)
{
    return WEFT__CONTAINER(call, vector_call, call);
}

static ssize_t move_blocking(weft__call *call)
{
    const vector_call *vector = vector_of(call);
    int fd = call->ref.fd, count = (int)vector->rest_count;
    if (call->event == WEFT_READ)
        return weft__result(WEFT__LIBC(readv)(fd, vector->rest, count));
    return weft__result(WEFT__LIBC(writev)(fd, vector->rest, count));
}

/* "Writable" promises room for PIPE_BUF bytes and no more. A larger write is not atomic anyway. */
static void limit_to_one_page(vector_call *vector)
{
    if (weft__vector_size(vector->rest, vector->rest_count) <= PIPE_BUF)
        return;
    while (vector->rest->iov_len == 0)
        vector->rest++;
    vector->spare = *vector->rest;
    if (vector->spare.iov_len > PIPE_BUF)
        vector->spare.iov_len = PIPE_BUF;
    vector->rest = &vector->spare;
    vector->rest_count = 1;
}

/* For terminals, FIFOs, and whatever else this kernel has no RWF_NOWAIT for. */
static ssize_t attempt_without_flag(vector_call *vector)
{
    weft__call *call = &vector->call;
    if (weft__wait_limit(call) == 0)
        return move_blocking(call);
    if (!weft__poll_now(call->ref.fd, call->event == WEFT_READ ? POLLIN : POLLOUT))
        return -EAGAIN;
    if (call->event == WEFT_WRITE && !vector->on_socket)
        limit_to_one_page(vector);
    return weft__call_briefly(call, move_blocking);
}

static ssize_t attempt_with_flag(const vector_call *vector)
{
    const weft__call *call = &vector->call;
    int fd = call->ref.fd, count = (int)vector->rest_count;
    if (call->event == WEFT_READ)
        return weft__result(preadv2(fd, vector->rest, count, -1, RWF_NOWAIT));
    if (!vector->on_socket || call->done == 0)
        return weft__result(pwritev2(fd, vector->rest, count, -1, RWF_NOWAIT));
    struct msghdr message = {.msg_iov = (struct iovec *)vector->rest, .msg_iovlen = (size_t)count};
    return weft__result(WEFT__LIBC(sendmsg)(fd, &message, weft__send_flags(call, 0)));
}

static ssize_t attempt_vector(weft__call *call)
{
    vector_call *vector = vector_of(call);
    vector->rest = vector->buffers;
    vector->rest_count = (size_t)vector->count;
    weft__vector_skip(&vector->rest, &vector->rest_count, call->done, &vector->spare);
    ssize_t result = attempt_with_flag(vector);
    if (result == -EOPNOTSUPP || result == -ENOSYS)
        result = attempt_without_flag(vector);
    /* Only now has the kernel vouched for the array. */
    if (result > 0 && call->size == 0)
        call->size = weft__vector_size(vector->buffers, (size_t)vector->count);
    return result;
}

/* `begun` is a call that has been begun, and `kind` what weft__classify said. */
static ssize_t move_vector(const weft__call *begun, unsigned kind, const struct iovec *buffers,
                           int count)
{
    vector_call vector = {.call = *begun, .buffers = buffers, .count = count};
    vector.call.attempt = attempt_vector;
    vector.on_socket = kind & WEFT__IS_SOCKET;
    vector.rest = buffers;
    vector.rest_count = (size_t)count;
    weft__call *call = &vector.call;
    if (kind & WEFT__IS_FILE)
        return move_blocking(call);
    ssize_t result = call->event == WEFT_READ ? weft__retry(call) : weft__retry_all(call);
    if (result != -EPERM || call->waits == 0)
        return result;
    /* epoll refuses it, so it is a file after all, which has taken a pipe's number unseen. */
    weft_io_forget(call->ref.fd);
    return move_blocking(call);
}

/* The descriptor's flags, or 0 if the call is libc's to make. */
static unsigned begin(weft__call *call, int fd)
{
    if (!weft__call_begin(call, fd))
        return 0;
    unsigned kind = weft__classify(&call->ref);
    return kind & WEFT__IS_FILE ? 0 : kind;
}

/* A read or a write. On a socket it is a recv or a send, which is the fastest way. */
static inline ssize_t move(weft__transfer *transfer, unsigned kind)
{
    weft__call *call = &transfer->call;
    if (WEFT__LIKELY(kind & WEFT__IS_SOCKET)) {
        ssize_t result = call->event == WEFT_READ ? weft__receive(call, 0) : weft__retry_all(call);
        if (WEFT__LIKELY(result != -ENOTSOCK))
            return result;
        /* Something else has taken the socket's number unseen. */
        weft_io_forget(call->ref.fd);
        call->ref.generation = call->ref.entry->generation;
        call->plain_read = false;
        kind = weft__classify(&call->ref);
    }
    return move_vector(call, kind, &(struct iovec){transfer->buffer, call->size}, 1);
}

WEFT__HOOK ssize_t read(int fd, void *buffer, size_t size)
{
    weft__transfer transfer = {
        {.name = "read", .event = WEFT_READ, .attempt = weft__attempt_recvfrom, .size = size},
        .buffer = buffer};
    /* Reading nothing never waits, where receiving nothing does. */
    unsigned kind = size > 0 ? begin(&transfer.call, fd) : 0;
    if (!kind)
        return WEFT__LIBC(read)(fd, buffer, size);
    return weft__call_end(&transfer.call, move(&transfer, kind));
}

WEFT__HOOK ssize_t write(int fd, const void *buffer, size_t size)
{
    weft__transfer transfer = {
        {.name = "write", .event = WEFT_WRITE, .attempt = weft__attempt_sendto, .size = size},
        .buffer = (char *)buffer};
    unsigned kind = begin(&transfer.call, fd);
    if (!kind || (size == 0 && !(kind & WEFT__IS_SOCKET)))
        return WEFT__LIBC(write)(fd, buffer, size);
    return weft__call_end(&transfer.call, move(&transfer, kind));
}

WEFT__HOOK ssize_t readv(int fd, const struct iovec *buffers, int count)
{
    weft__call call = {.name = "readv", .event = WEFT_READ};
    unsigned kind = begin(&call, fd);
    if (!kind)
        return WEFT__LIBC(readv)(fd, buffers, count);
    return weft__call_end(&call, move_vector(&call, kind, buffers, count));
}

WEFT__HOOK ssize_t writev(int fd, const struct iovec *buffers, int count)
{
    weft__call call = {.name = "writev", .event = WEFT_WRITE};
    unsigned kind = begin(&call, fd);
    if (!kind)
        return WEFT__LIBC(writev)(fd, buffers, count);
    return weft__call_end(&call, move_vector(&call, kind, buffers, count));
}
