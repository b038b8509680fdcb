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

#include "annotate.h"
#include "util.h"

/* Goes before each hook's definition: libweft hides every name that is not marked. */
#define WEFT__HOOK __attribute__((visibility("default")))

/* Where one use of WEFT__LIBC remembers the function that it found. */
typedef struct weft__libc_slot {
    _Atomic(void *) function;
    const char *name;
    void (*sanitizers)(void); /* a sanitizer's definition of the function, or NULL */
} weft__libc_slot;

/* A sanitizer has its own definitions, which should see the calls that Weft makes. With its runtime
 * linked into the program they are not "next", so they are asked for by name. */
#if defined(WEFT__ASAN) || defined(WEFT__TSAN)
#define WEFT__SANITIZERS(name) __interceptor_##name
#else
#define WEFT__SANITIZERS(name) NULL
#endif

/* WEFT__LIBC(read)(fd, buffer, size) calls the read that the program would have had without Weft.
 * The linker gathers the slots into one array, so that libc.c can fill them all at the start. */
#define WEFT__LIBC(name)                                                                        \
    ({                                                                                          \
        extern void __interceptor_##name(void) __attribute__((weak, visibility("default")));    \
        static weft__libc_slot weft__slot __attribute__((section("weft_libc"), aligned(8))) = { \
            NULL, #name, WEFT__SANITIZERS(name)};                                               \
        (__typeof__(&name))weft__libc_function(&weft__slot);                                    \
    })

WEFT__COLD void *weft__libc_look_up(weft__libc_slot *slot);

/* A hook can be called before any constructor has run, so a slot also fills itself on demand. */
static inline void *weft__libc_function(weft__libc_slot *slot)
{
    void *function = atomic_load_explicit(&slot->function, memory_order_relaxed);
    return WEFT__LIKELY(function) ? function : weft__libc_look_up(slot);
}

/* For tests: from now on, every WEFT__LIBC(name) gives `function`. */
void weft__libc_replace(const char *name, void *function);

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
