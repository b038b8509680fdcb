/* sendfile, which has no flag for "do not wait". From a file to a socket it is done with pread and
 * send. Any other pair waits until both are ready, and then makes the real call, which a
 * timer interrupts if it waits. */
#include "call_state.h"

#include <stdlib.h>
#include <sys/sendfile.h>

/* What the kernel moves at a time, and so the size of a datagram. */
enum {
    PIECE = 64 * 1024,
    PIECE_ALIGNMENT = 4096 /* for a file with O_DIRECT */
};

typedef struct sendfile_call {
    weft__call call;
    int in;
    off_t *offset; /* the caller's */
    off_t start;
    char *piece;
} sendfile_call;

static ssize_t attempt_piece(weft__call *base)
{
    const sendfile_call *call = WEFT__CONTAINER(base, sendfile_call, call);
    size_t left = base->size - base->done;
    off_t position = call->start + (off_t)base->done;
    ssize_t size =
        weft__result(pread(call->in, call->piece, left < PIECE ? left : PIECE, position));
    if (size <= 0)
        return size == -EISDIR ? -EINVAL : size;
    ssize_t sent = WEFT__LIBC(sendto)(base->ref.fd, call->piece, (size_t)size,
                                      weft__send_flags(base), NULL, 0);
    return weft__result(sent);
}

/* Only what was sent counts as read. */
static ssize_t send_in_pieces(sendfile_call *call)
{
    call->call.attempt = attempt_piece;
    call->call.kind = WEFT__IS_SOCKET;
    ssize_t sent = weft__retry_all(&call->call);
    if (sent > 0 && call->offset)
        *call->offset = call->start + sent;
    else if (sent > 0)
        lseek(call->in, call->start + sent, SEEK_SET);
    return sent;
}

static ssize_t send_blocking(weft__call *base)
{
    const sendfile_call *call = WEFT__CONTAINER(base, sendfile_call, call);
    return weft__result(
        WEFT__LIBC(sendfile)(base->ref.fd, call->in, call->offset, base->size - base->done));
}

static ssize_t attempt_sendfile(weft__call *call)
{
    call->no_event = false;
    if (!weft__poll_now(call->ref.fd, POLLOUT))
        return -EAGAIN;
    return weft__attempt_blocking(call, send_blocking, true);
}

static unsigned kind_of(int fd)
{
    weft__fd_ref ref;
    return weft__fd_ref_init(&ref, fd) ? 0 : weft__classify(&ref);
}

static ssize_t send_file(sendfile_call *call)
{
    weft__call *base = &call->call;
    unsigned to = weft__classify(&base->ref), from = kind_of(call->in);
    /* Only a pipe takes from a socket. */
    if ((from & WEFT__IS_SOCKET) && (to & WEFT__IS_PIPE)) {
        int events = weft__wait_until_ready(call->in, WEFT_READ, base->name);
        if (events < 0)
            return events;
    }
    if ((to & WEFT__IS_FILE) || weft__wait_limit(base) == 0)
        return send_blocking(base);
    if ((to & WEFT__IS_SOCKET) && (from & WEFT__IS_FILE)) {
        call->start = call->offset ? *call->offset : lseek(call->in, 0, SEEK_CUR);
        call->piece = call->start < 0 ? NULL : aligned_alloc(PIECE_ALIGNMENT, PIECE);
    }
    if (call->piece)
        return send_in_pieces(call);
    /* A pipe gets what fits, and no more. */
    return to & WEFT__IS_PIPE ? weft__retry(base) : weft__retry_all(base);
}

WEFT__HOOK ssize_t sendfile(int out, int in, off_t *offset, size_t size)
{
    sendfile_call call = {
        {.name = "sendfile", .event = WEFT_WRITE, .attempt = attempt_sendfile, .size = size},
        .in = in,
        .offset = offset};
    if (!weft__call_begin(&call.call, out) || (ssize_t)size <= 0)
        return WEFT__LIBC(sendfile)(out, in, offset, size);
    /* Sending nothing has the kernel check the arguments. To a full pipe even that would wait. */
    bool to_pipe = weft__classify(&call.call.ref) & WEFT__IS_PIPE;
    if (!to_pipe && WEFT__LIBC(sendfile)(out, in, offset, 0) < 0)
        return -1;
    /* The wrong end of a pipe never becomes writable. */
    if (to_pipe && (WEFT__SYSCALL(SYS_fcntl, out, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return weft__call_end(&call.call, -EBADF);
    ssize_t result = send_file(&call);
    free(call.piece);
    return weft__call_end(&call.call, result);
}
