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
#include <unistd.h>

#include "annotate.h"
#include "util.h"

/* Goes before each hook's definition: libweft hides every name that is not marked. */
#define WEFT__HOOK __attribute__((visibility("default")))

/* Where one use of WEFT__LIBC remembers its function. */
typedef struct weft__libc_slot {
    _Atomic(void *) function; /* NULL until it has been found */
    const char *name;
} weft__libc_slot;

/* ---- Yours to write, in libc.c. Each has its contract beside its stub. ---- */

void *weft__libc_find(const char *name);
void *weft__libc_function(weft__libc_slot *slot);
ssize_t weft__result(ssize_t from_libc);
ssize_t weft__to_libc(ssize_t result, int saved_errno);

/* ---- Given. ---- */

/* A sanitizer has hooks of its own, which should see Weft's calls. A slot starts out with those. */
#if defined(WEFT__ASAN) || defined(WEFT__TSAN)
#define WEFT__SANITIZERS(name) (void *)__interceptor_##name
#else
#define WEFT__SANITIZERS(name) NULL
#endif

/* WEFT__LIBC(read)(fd, buffer, size) calls the read that the program would have had without Weft.
 * The linker gathers the slots into one array, for libc_slots.c. */
#define WEFT__LIBC(name)                                                                         \
    ({                                                                                           \
        extern void __interceptor_##name(void) __attribute__((weak, visibility("default")));     \
        static weft__libc_slot weft__slot                                                        \
            __attribute__((section("weft_libc"), aligned(8))) = {WEFT__SANITIZERS(name), #name}; \
        (__typeof__(&name))weft__libc_function(&weft__slot);                                     \
    })

/* From now on, every WEFT__LIBC(name) gives `function`. Tests use it to watch a hook's calls. */
void weft__libc_replace(const char *name, void *function);

#endif
