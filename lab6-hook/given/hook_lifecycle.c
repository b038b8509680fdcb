/* The other calls that make, copy and close descriptors. They never wait; they keep the table
 * right. */
#include "notes.h"

#include <dirent.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "signal_mask.h"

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
        weft__forget(fds[0]);
        weft__forget(fds[1]);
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
        weft__forget(copy);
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

/* Whatever had the number before may have been closed by a raw system call. */
static int note_new(int fd)
{
    weft__forget(fd);
    return fd;
}

#define CREATOR_HOOK(name, parameters, arguments)    \
    WEFT__HOOK int name parameters                   \
    {                                                \
        return note_new(WEFT__LIBC(name) arguments); \
    }

CREATOR_HOOK(epoll_create, (int size), (size))
CREATOR_HOOK(epoll_create1, (int flags), (flags))
CREATOR_HOOK(eventfd, (unsigned count, int flags), (count, flags))
CREATOR_HOOK(inotify_init, (void), ())
CREATOR_HOOK(inotify_init1, (int flags), (flags))
CREATOR_HOOK(timerfd_create, (clockid_t clock, int flags), (clock, flags))

WEFT__HOOK int signalfd(int fd, const sigset_t *signals, int flags)
{
    int result = WEFT__LIBC(signalfd)(fd, signals, flags);
    if (result >= 0)
        weft__here.signals.awaited |= weft__signal_set_of(signals);
    return fd == -1 ? note_new(result) : result;
}

void weft__forget_stream(FILE *stream)
{
    int saved = errno;
    weft__forget(fileno(stream));
    errno = saved;
}

WEFT__HOOK int fclose(FILE *stream)
{
    weft__forget_stream(stream);
    return WEFT__LIBC(fclose)(stream);
}

WEFT__HOOK FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    weft__forget_stream(stream);
    return WEFT__LIBC(freopen)(path, mode, stream);
}

WEFT__HOOK FILE *freopen64(const char *path, const char *mode, FILE *stream)
{
    weft__forget_stream(stream);
    return WEFT__LIBC(freopen64)(path, mode, stream);
}

WEFT__HOOK int closedir(DIR *directory)
{
    /* glibc answers NULL with EINVAL, although its header lets the compiler assume otherwise. */
    DIR *volatile checked = directory;
    if (checked)
        weft__forget(dirfd(checked));
    return WEFT__LIBC(closedir)(checked);
}
