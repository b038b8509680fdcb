/* Reaching libc from inside a hook. WEFT__LIBC, in given/libc.h, is built on the first two. */
#include "libc.h"

#include <dlfcn.h>

#include "todo.h"

/* The definition of `name` that comes after Weft's own in the dynamic linker's search, or NULL if
 * there is none. It leaves errno alone. */
void *weft__libc_find(const char *name)
{
    WEFT_TODO("6.1", name);
}

/* The slot's function. A hook can run before any constructor, so an empty slot is filled here. Any
 * thread may call this, and it takes no lock. If there is no such function, it is a weft__panic
 * that gives the name. */
void *weft__libc_function(weft__libc_slot *slot)
{
    WEFT_TODO("6.1", slot);
}

/* From libc's way of failing to Weft's: the result, or for -1 a negative errno value. */
ssize_t weft__result(ssize_t from_libc)
{
    WEFT_TODO("6.1", from_libc);
}

/* And back: a negative errno value becomes -1 and errno. After a success, errno is `saved_errno`.
 */
ssize_t weft__to_libc(ssize_t result, int saved_errno)
{
    WEFT_TODO("6.1", result, saved_errno);
}
