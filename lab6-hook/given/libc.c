#include "libc.h"

#include <dlfcn.h>

/* The linker defines these at the two ends of the section that holds the slots. */
extern weft__libc_slot __start_weft_libc[] __attribute__((visibility("hidden")));
extern weft__libc_slot __stop_weft_libc[] __attribute__((visibility("hidden")));

/* RTLD_NEXT: the next definition after this file's, in the dynamic linker's order of search. */
static void *next_definition(const char *name)
{
#ifdef __x86_64__
    /* These come in two versions, and before glibc 2.36 dlsym gives the older. */
    if (strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0 && !strstr(name, "clock"))
        return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    return dlsym(RTLD_NEXT, name);
}

static void *find(weft__libc_slot *slot)
{
    int saved = errno;
    void *function = slot->sanitizers ? (void *)slot->sanitizers : next_definition(slot->name);
    errno = saved;
    atomic_store_explicit(&slot->function, function, memory_order_relaxed);
    return function;
}

void *weft__libc_look_up(weft__libc_slot *slot)
{
    void *function = find(slot);
    if (!function)
        weft__panic("cannot find libc's %s: Weft needs libc as a shared library, so link without "
                    "-static",
                    slot->name);
    return function;
}

/* Early, because dlsym is not safe in a signal handler and needs more stack than a fiber may have.
 */
__attribute__((constructor)) static void find_all(void)
{
    for (weft__libc_slot *slot = __start_weft_libc; slot != __stop_weft_libc; slot++)
        find(slot);
}

void weft__libc_replace(const char *name, void *function)
{
    for (weft__libc_slot *slot = __start_weft_libc; slot != __stop_weft_libc; slot++)
        if (strcmp(slot->name, name) == 0)
            slot->function = function;
}
