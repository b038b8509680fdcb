/* The calls that make and close descriptors, beyond lab 6's. They never wait; they keep the table
 * right. */
#include "descriptors.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "runtime/signal_mask.h"

void weft__record_internal(int fd)
{
    weft__forget(fd);
    weft__record_flags(fd, WEFT__IS_INTERNAL, 0);
}

void weft__close_internal(int fd)
{
    if (fd >= 0) {
        weft_io_forget(fd);
        weft__sys_close(fd);
    }
}

int weft__kernel_table_size(int otherwise)
{
    static const char label[] = "\nFDSize:";
    int fd = (int)WEFT__SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return otherwise;
    char status[512] = "";
    weft__sys_read(fd, status, sizeof status - 1);
    weft__sys_close(fd);
    const char *line = strstr(status, label);
    long size = line ? strtol(line + strlen(label), NULL, 10) : 0;
    return size > 0 ? (int)size : otherwise;
}

WEFT__HOOK int socketpair(int domain, int type, int protocol, int fds[2])
{
    int result = WEFT__LIBC(socketpair)(domain, type, protocol, fds);
    if (result == 0) {
        weft__record_socket(fds[0], domain, type, protocol);
        weft__record_socket(fds[1], domain, type, protocol);
    }
    return result;
}

static int forget_pipe(int result, const int fds[2])
{
    if (result == 0) {
        weft__forget(fds[0]);
        weft__forget(fds[1]);
    }
    return result;
}

WEFT__HOOK int pipe(int fds[2])
{
    return forget_pipe(WEFT__LIBC(pipe)(fds), fds);
}

WEFT__HOOK int pipe2(int fds[2], int flags)
{
    return forget_pipe(WEFT__LIBC(pipe2)(fds, flags), fds);
}

/* Whatever had the number before may have been closed by a raw system call. */
static int forget_number(int fd)
{
    weft__forget(fd);
    return fd;
}

#define CREATOR_HOOK(name, parameters, arguments)         \
    WEFT__HOOK int name parameters                        \
    {                                                     \
        return forget_number(WEFT__LIBC(name) arguments); \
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
        weft__signals.awaited |= weft__signal_set_of(signals);
    return fd == -1 ? forget_number(result) : result;
}

void weft__forget_stream(FILE *stream)
{
    int saved = errno;
    weft__forget(fileno(stream));
    errno = saved;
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
