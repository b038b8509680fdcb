/* The other calls that make, copy and close descriptors. They never wait; they keep the table
 * right. */
#include "notes.h"

WEFT__HOOK int socketpair(int domain, int type, int protocol, int fds[2])
{
    int result = WEFT__LIBC(socketpair)(domain, type, protocol, fds);
    if (result == 0) {
        weft__note_socket(fds[0], domain, type, protocol);
        weft__note_socket(fds[1], domain, type, protocol);
    }
    return result;
}

static int note_pipe(int result, const int fds[2])
{
    if (result == 0) {
        weft_io_forget(fds[0]);
        weft_io_forget(fds[1]);
    }
    return result;
}

WEFT__HOOK int pipe(int fds[2])
{
    return note_pipe(WEFT__LIBC(pipe)(fds), fds);
}

WEFT__HOOK int pipe2(int fds[2], int flags)
{
    return note_pipe(WEFT__LIBC(pipe2)(fds, flags), fds);
}

int weft__note_copy(int copy, int original)
{
    if (copy >= 0 && copy != original) {
        weft__note_shared(original);
        weft_io_forget(copy);
    }
    return copy;
}

WEFT__HOOK int dup(int fd)
{
    return weft__note_copy(WEFT__LIBC(dup)(fd), fd);
}

WEFT__HOOK int dup2(int fd, int target)
{
    return weft__note_copy(WEFT__LIBC(dup2)(fd, target), fd);
}

WEFT__HOOK int dup3(int fd, int target, int flags)
{
    return weft__note_copy(WEFT__LIBC(dup3)(fd, target, flags), fd);
}

/* libc closes a stream's descriptor from the inside, where no hook sees it. */
static void forget_stream(FILE *stream)
{
    int saved = errno;
    weft_io_forget(fileno(stream));
    errno = saved;
}

WEFT__HOOK int fclose(FILE *stream)
{
    forget_stream(stream);
    return WEFT__LIBC(fclose)(stream);
}

WEFT__HOOK int pclose(FILE *stream)
{
    forget_stream(stream);
    return WEFT__LIBC(pclose)(stream);
}
