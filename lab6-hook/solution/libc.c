/* Reaching libc from inside a hook. WEFT__LIBC, in given/libc.h, is built on the first two. */
#include "libc.h"

#include <dlfcn.h>

#include "todo.h"

/* The definition of `name` that comes after Weft's own in the dynamic linker's search, or NULL if
 * there is none. It leaves errno alone. */
void *weft__libc_find(const char *name)
{
    // BEGIN TASK 6.1
    int saved = errno;
    void *function = dlsym(RTLD_NEXT, name);
    errno = saved;
    return function;
    // END TASK
}

// BEGIN TASK 6.1
/* Threads that race here store the same value, so no lock is needed. */
static WEFT__COLD void *fill(weft__libc_slot *slot)
{
    void *function = weft__libc_find(slot->name);
    if (!function)
        weft__panic("cannot find libc's %s: Weft needs libc as a shared library, so link without "
                    "-static",
                    slot->name);
    atomic_store_explicit(&slot->function, function, memory_order_relaxed);
    return function;
}
// END TASK

/* The slot's function. A hook can run before any constructor, so an empty slot is filled here. Any
 * thread may call this, and it takes no lock. If there is no such function, it is a weft__panic
 * that gives the name. */
void *weft__libc_function(weft__libc_slot *slot)
{
    // BEGIN TASK 6.1
    void *function = atomic_load_explicit(&slot->function, memory_order_relaxed);
    return function ? function : fill(slot);
    // END TASK
}

/* From libc's way of failing to Weft's: the result, or for -1 a negative errno value. */
ssize_t weft__result(ssize_t from_libc)
{
    // BEGIN TASK 6.1
    return from_libc < 0 ? -errno : from_libc;
    // END TASK
}

/* And back: a negative errno value becomes -1 and errno. After a success, errno is `saved_errno`.
 */
ssize_t weft__to_libc(ssize_t result, int saved_errno)
{
    // BEGIN TASK 6.1
    errno = result < 0 ? (int)-result : saved_errno;
    return result < 0 ? -1 : result;
    // END TASK
}
