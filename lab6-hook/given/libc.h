/* The way to libc's own functions, past the hooks of the same names. Include this first. */
#ifndef WEFT__LIBC_H
#define WEFT__LIBC_H

/* With these, libc's headers would rename or redefine the functions that the hooks define. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

/* Goes before each hook's definition: libweft hides every name that is not marked. */
#define WEFT__HOOK __attribute__((visibility("default")))

/* WEFT__LIBC(read)(fd, buffer, size) calls the read that the program would have had without Weft.
 */
#define WEFT__LIBC(name) ((__typeof__(&name))weft__libc_function(WEFT__LIBC_##name))

enum {
#define HOOKED(name) WEFT__LIBC_##name,
#include "hooked.def"
#undef HOOKED
    WEFT__LIBC_COUNT
};

extern _Atomic(void *) weft__libc_functions[WEFT__LIBC_COUNT];

void *weft__libc_look_up(int which);

/* A hook can be called before any constructor has run, so the table fills itself on demand. */
static inline void *weft__libc_function(int which)
{
    void *function = atomic_load_explicit(&weft__libc_functions[which], memory_order_relaxed);
    return WEFT__LIKELY(function) ? function : weft__libc_look_up(which);
}

/* From libc's way of failing to Weft's: the result, or a negative errno value. */
static inline ssize_t weft__result(ssize_t from_libc)
{
    return from_libc < 0 ? -errno : from_libc;
}

/* And back. A call that succeeds leaves errno as the caller had it. */
static inline ssize_t weft__to_libc(ssize_t result, int saved_errno)
{
    errno = result < 0 ? (int)-result : saved_errno;
    return result < 0 ? -1 : result;
}

#endif
