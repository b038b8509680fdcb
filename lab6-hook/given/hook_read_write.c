/* read, write, readv and writev, which take any kind of descriptor. */
#include "call.h"

#include <limits.h>
#include <termios.h>

#include "vector.h"

typedef struct vector_call {
    weft__call call;
    const struct iovec *buffers;
    int count;
    unsigned kind;     /* from weft__classify */
    bool poll_is_late; /* a terminal that is not "readable" until it holds VMIN bytes */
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

static bool is_ready(const vector_call *vector)
{
    const weft__call *call = &vector->call;
    int held = 0;
    if (vector->poll_is_late)
        WEFT__SYSCALL(SYS_ioctl, call->ref.fd, FIONREAD, &held);
    return held > 0 || weft__poll_now(call->ref.fd, call->event == WEFT_READ ? POLLIN : POLLOUT);
}

/* The usual way to wake an event loop. A writable eventfd has room for 1, so this need not pay for
 * an interruption. */
static bool adds_one_to_a_counter(const vector_call *vector)
{
    const uint64_t one = 1;
    return vector->call.event == WEFT_WRITE &&
           !(vector->kind & (WEFT__IS_SOCKET | WEFT__IS_PIPE | WEFT__IS_DEVICE)) &&
           vector->rest_count == 1 && vector->rest->iov_len == sizeof one &&
           vector->rest->iov_base && memcmp(vector->rest->iov_base, &one, sizeof one) == 0;
}

/* For terminals, FIFOs, and whatever else this kernel has no RWF_NOWAIT for. The first attempt is
 * made whatever poll says, since much that is not ready returns at once: a FIFO that has never had
 * a writer, the wrong end of a pipe, a buffer that is too small. */
static ssize_t attempt_without_flag(vector_call *vector)
{
    weft__call *call = &vector->call;
    if (weft__wait_limit(call) == 0)
        return move_blocking(call);
    bool ready = is_ready(vector);
    ssize_t result = -EAGAIN;
    if (ready && adds_one_to_a_counter(vector))
        return move_blocking(call);
    call->no_event = false;
    if (ready || (call->waits == 0 && call->done == 0)) {
        if (call->event == WEFT_WRITE && (vector->kind & WEFT__IS_PIPE))
            limit_to_one_page(vector);
        result = weft__call_briefly(call, move_blocking, ready);
    }
    call->no_event |= vector->poll_is_late;
    return result;
}

static ssize_t attempt_with_flag(vector_call *vector)
{
    weft__call *call = &vector->call;
    int fd = call->ref.fd, count = (int)vector->rest_count;
    if (call->event == WEFT_READ)
        return weft__result(WEFT__LIBC(preadv2)(fd, vector->rest, count, -1, RWF_NOWAIT));
    if ((vector->kind & WEFT__IS_SOCKET) && (call->done > 0 || call->waits > 0)) {
        struct msghdr message = {.msg_iov = (struct iovec *)vector->rest,
                                 .msg_iovlen = (size_t)count};
        ssize_t sent = WEFT__LIBC(sendmsg)(fd, &message, weft__send_flags(call, 0));
        return weft__send_result(call, NULL, 0, sent);
    }
    return weft__result(WEFT__LIBC(pwritev2)(fd, vector->rest, count, -1, RWF_NOWAIT));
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

/* The master side of a pseudo-terminal reports the other side's settings, and follows none. */
static bool is_raw_terminal(const weft__call *call, struct termios *settings)
{
    unsigned number;
    return tcgetattr(call->ref.fd, settings) == 0 && !(settings->c_lflag & ICANON) &&
           WEFT__SYSCALL(SYS_ioctl, call->ref.fd, TIOCGPTN, &number) < 0 &&
           weft__wait_limit(call) != 0;
}

/* See termios(3): the read ends once it has VMIN bytes, or after a silence of VTIME tenths of a
 * second. Unless VMIN is 0, silence counts only after the first byte. */
static ssize_t read_raw_terminal(vector_call *vector, const struct termios *settings)
{
    weft__call *call = &vector->call;
    size_t least = settings->c_cc[VMIN];
    weft_time silence = 100 * WEFT_MILLISECOND * settings->c_cc[VTIME];
    vector->poll_is_late = least > 1 && silence == 0;
    call->has_deadline = true;
    call->deadline = least > 0 ? WEFT_NEVER : silence > 0 ? weft_after(silence) : 0;
    for (;;) {
        ssize_t moved = weft__retry(call);
        if (moved <= 0)
            return call->done > 0 || moved == -EAGAIN ? (ssize_t)call->done : moved;
        call->done += (size_t)moved;
        if (call->done >= least || call->done >= call->size)
            return (ssize_t)call->done;
        if (silence > 0)
            call->deadline = weft_after(silence);
    }
}

static ssize_t retry_vector(vector_call *vector)
{
    weft__call *call = &vector->call;
    /* An eventfd and its kin take one record a call. */
    if (call->event == WEFT_WRITE)
        return vector->kind & (WEFT__IS_SOCKET | WEFT__IS_PIPE | WEFT__IS_DEVICE)
                   ? weft__retry_all(call)
                   : weft__retry(call);
    struct termios settings;
    if ((vector->kind & WEFT__IS_DEVICE) && is_raw_terminal(call, &settings))
        return read_raw_terminal(vector, &settings);
    return weft__retry(call);
}

/* `begun` is a call that has been begun, and `kind` what weft__classify said. */
static ssize_t move_vector(const weft__call *begun, unsigned kind, const struct iovec *buffers,
                           int count)
{
    vector_call vector = {.call = *begun, .buffers = buffers, .count = count, .kind = kind};
    vector.call.attempt = attempt_vector;
    vector.rest = buffers;
    vector.rest_count = (size_t)count;
    weft__call *call = &vector.call;
    if (kind & WEFT__IS_FILE)
        return move_blocking(call);
    ssize_t result = retry_vector(&vector);
    /* If epoll refuses it, there is no way to wait but the kernel's. */
    return result == -EPERM && call->waits > 0 ? move_blocking(call) : result;
}

/* The descriptor's flags, or 0 if the call is libc's to make. */
static unsigned begin(weft__call *call, int fd)
{
    unsigned kind;
    do {
        kind = weft__call_open(call, fd) ? weft__classify(&call->ref) : 0;
        if (!kind || (kind & WEFT__IS_FILE))
            return 0;
    } while (WEFT__UNLIKELY(weft__slice_is_over()) && weft__give_way_in(call, 0));
    return kind;
}

static WEFT__NOINLINE ssize_t move_as_vector(weft__transfer *transfer, unsigned kind)
{
    weft__call *call = &transfer->call;
    if (kind & WEFT__IS_SOCKET) {
        /* Something else has taken the socket's number unseen. */
        weft_io_forget(call->ref.fd);
        call->ref.generation = call->ref.entry->generation;
        call->plain_read = false;
        kind = weft__classify(&call->ref);
    }
    return move_vector(call, kind, &(struct iovec){transfer->buffer, call->size}, 1);
}

/* A read or a write. On a socket it is a recv or a send, which is the fastest way. */
static inline ssize_t move(weft__transfer *transfer, unsigned kind)
{
    weft__call *call = &transfer->call;
    if (WEFT__LIKELY(kind & WEFT__IS_SOCKET)) {
        ssize_t result = call->event == WEFT_READ ? weft__receive(call, 0) : weft__retry_all(call);
        if (WEFT__LIKELY(result != -ENOTSOCK))
            return result;
    }
    return move_as_vector(transfer, kind);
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

/* These calls would not fail on a file that has taken a socket's number unseen, so they look. */
static unsigned begin_vector(weft__call *call, int fd)
{
    unsigned kind = begin(call, fd);
    if (!(kind & WEFT__IS_SOCKET) || weft__is_own_tcp(kind) ||
        weft__socket_option(fd, SO_TYPE) != -ENOTSOCK)
        return kind;
    weft_io_forget(fd);
    return begin(call, fd);
}

WEFT__HOOK ssize_t readv(int fd, const struct iovec *buffers, int count)
{
    weft__call call = {.name = "readv", .event = WEFT_READ};
    unsigned kind = begin_vector(&call, fd);
    if (!kind)
        return WEFT__LIBC(readv)(fd, buffers, count);
    /* Only recvmsg knows how to wait for SO_RCVLOWAT bytes. */
    if ((kind & WEFT__IS_SOCKET) && weft__unusual_sockets && buffers && count <= IOV_MAX &&
        count > 0 && weft__vector_size(buffers, (size_t)count) > 0) {
        struct msghdr message = {.msg_iov = (struct iovec *)buffers, .msg_iovlen = (size_t)count};
        return recvmsg(fd, &message, 0);
    }
    return weft__call_end(&call, move_vector(&call, kind, buffers, count));
}

WEFT__HOOK ssize_t writev(int fd, const struct iovec *buffers, int count)
{
    weft__call call = {.name = "writev", .event = WEFT_WRITE};
    unsigned kind = begin_vector(&call, fd);
    if (!kind)
        return WEFT__LIBC(writev)(fd, buffers, count);
    return weft__call_end(&call, move_vector(&call, kind, buffers, count));
}
