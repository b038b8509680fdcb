/* The library's own system calls. Lab 6 replaces libc's read, write, close and others; calls made
 * through this layer go straight to the kernel, so the library never calls its own hooks.
 * Each returns its result or a negative errno value, and leaves errno alone. */
#ifndef WEFT__SYS_H
#define WEFT__SYS_H

#include <stddef.h>
#include <sys/syscall.h>
#include <sys/types.h>

/* Every system call of the library. Tests replace it at link time to make calls fail. */
long weft__syscall(long number, long a, long b, long c, long d, long e, long f);

/* WEFT__SYSCALL(SYS_name, up to six integers or pointers) */
#define WEFT__SYSCALL(...) WEFT__SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define WEFT__SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    weft__syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline ssize_t weft__sys_read(int fd, void *buffer, size_t size)
{
    return WEFT__SYSCALL(SYS_read, fd, buffer, size);
}

static inline ssize_t weft__sys_write(int fd, const void *buffer, size_t size)
{
    return WEFT__SYSCALL(SYS_write, fd, buffer, size);
}

static inline int weft__sys_close(int fd)
{
    return (int)WEFT__SYSCALL(SYS_close, fd);
}

#endif
