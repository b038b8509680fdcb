/* Other names for calls that are hooked. libc's versions would reach the kernel from the inside. */
#include "libc.h"

#include <stdarg.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <threads.h>

/* ---- _FORTIFY_SOURCE. `room` is the size of the buffer, as the compiler knows it. ---- */

_Noreturn void __chk_fail(void);

static size_t checked(size_t wanted, size_t room)
{
    if (wanted > room)
        __chk_fail();
    return wanted;
}

WEFT__HOOK ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
    return read(fd, buffer, checked(size, room));
}

WEFT__HOOK ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags)
{
    return recv(fd, buffer, checked(size, room), flags);
}

WEFT__HOOK ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags,
                                  struct sockaddr *address, socklen_t *address_room)
{
    return recvfrom(fd, buffer, checked(size, room), flags, address, address_room);
}

WEFT__HOOK int __poll_chk(struct pollfd *fds, nfds_t count, int milliseconds, size_t room)
{
    return poll(fds, checked(count, room / sizeof *fds), milliseconds);
}

WEFT__HOOK int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                           const sigset_t *mask, size_t room)
{
    return ppoll(fds, checked(count, room / sizeof *fds), timeout, mask);
}

/* ---- At offset -1 and without flags, these are readv and writev. ---- */

WEFT__HOOK ssize_t preadv2(int fd, const struct iovec *buffers, int count, off_t offset, int flags)
{
    if (offset == -1 && flags == 0)
        return readv(fd, buffers, count);
    return WEFT__LIBC(preadv2)(fd, buffers, count, offset, flags);
}

WEFT__HOOK ssize_t pwritev2(int fd, const struct iovec *buffers, int count, off_t offset, int flags)
{
    if (offset == -1 && flags == 0)
        return writev(fd, buffers, count);
    return WEFT__LIBC(pwritev2)(fd, buffers, count, offset, flags);
}

/* ---- _FILE_OFFSET_BITS=64. ---- */

_Static_assert(sizeof(off_t) == sizeof(off64_t), "the hooks need a 64-bit system");

WEFT__HOOK int fcntl64(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *last = va_arg(arguments, void *);
    va_end(arguments);
    return fcntl(fd, command, last);
}

WEFT__HOOK ssize_t preadv64v2(int fd, const struct iovec *buffers, int count, off64_t offset,
                              int flags)
{
    return preadv2(fd, buffers, count, offset, flags);
}

WEFT__HOOK ssize_t pwritev64v2(int fd, const struct iovec *buffers, int count, off64_t offset,
                               int flags)
{
    return pwritev2(fd, buffers, count, offset, flags);
}

WEFT__HOOK ssize_t sendfile64(int out, int in, off64_t *offset, size_t size)
{
    return sendfile(out, in, offset, size);
}

/* ---- Conveniences. ---- */

WEFT__HOOK int eventfd_read(int fd, eventfd_t *value)
{
    return read(fd, value, sizeof *value) == sizeof *value ? 0 : -1;
}

WEFT__HOOK int eventfd_write(int fd, eventfd_t value)
{
    return write(fd, &value, sizeof value) == sizeof value ? 0 : -1;
}

WEFT__HOOK int thrd_sleep(const struct timespec *duration, struct timespec *remaining)
{
    int error = clock_nanosleep(CLOCK_REALTIME, 0, duration, remaining);
    return error == 0 ? 0 : error == EINTR ? -1 : -2;
}
