/* Reaching libc. */
#include "libc.h"

#include <dlfcn.h>

void *weft__libc_find(const char *name)
{
    int before = errno;
    void *found = dlsym(RTLD_NEXT, name);
    errno = before;
    return found;
}

void *weft__libc_function(weft__libc_slot *slot)
{
    if (!slot->function)
        slot->function = weft__libc_find(slot->name);
    if (!slot->function)
        weft__panic("no %s in libc", slot->name);
    return slot->function;
}

ssize_t weft__result(ssize_t from_libc)
{
    return from_libc == -1 ? -errno : from_libc;
}

ssize_t weft__to_libc(ssize_t result, int saved_errno)
{
    if (result >= 0) {
        errno = saved_errno;
        return result;
    }
    errno = (int)-result;
    return -1;
}
