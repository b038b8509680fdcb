#include "libc.h"

#include <dlfcn.h>

#include "annotate.h"

/* A sanitizer has its own definitions of these functions, which should see the calls that Weft
 * makes. With its runtime linked into the program they are not "next", so they are asked for by
 * name. */
#define HOOKED(name) \
    extern void __interceptor_##name(void) __attribute__((weak, visibility("default")));
#include "hooked.def"
#undef HOOKED

static const struct {
    const char *name;
    void (*sanitizers)(void);
} functions[] = {
#if defined(WEFT__ASAN) || defined(WEFT__TSAN)
#define HOOKED(name) {#name, __interceptor_##name},
#else
#define HOOKED(name) {#name, NULL},
#endif
#include "hooked.def"
#undef HOOKED
};

_Atomic(void *) weft__libc_functions[WEFT__LIBC_COUNT];

static void *find(int which)
{
    int saved = errno;
    /* RTLD_NEXT: the next definition after this file's, in the dynamic linker's order of search. */
    void *function = functions[which].sanitizers ? (void *)functions[which].sanitizers
                                                 : dlsym(RTLD_NEXT, functions[which].name);
    errno = saved;
    atomic_store_explicit(&weft__libc_functions[which], function, memory_order_relaxed);
    return function;
}

void *weft__libc_look_up(int which)
{
    void *function = find(which);
    if (!function)
        weft__panic("cannot find libc's %s: Weft needs libc as a shared library, so link without "
                    "-static",
                    functions[which].name);
    return function;
}

/* Early, because dlsym is not safe in a signal handler and needs more stack than a fiber may have.
 */
__attribute__((constructor)) static void find_all(void)
{
    for (int which = 0; which < WEFT__LIBC_COUNT; which++)
        find(which);
}
