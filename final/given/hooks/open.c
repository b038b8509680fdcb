/* open. Whatever had the new number is forgotten, and a FIFO is opened on another thread, because
 * that waits for its other end. */
#include "call.h"

#include <stdarg.h>
#include <sys/stat.h>

#include "helpers.h"
#include "runtime/state.h"

typedef struct open_request {
    int folder;
    const char *path;
    int flags;
    mode_t mode;
    int fd;
} open_request;

static void open_now(void *arg)
{
    open_request *it = arg;
    it->fd = it->folder == AT_FDCWD ? WEFT__LIBC(open)(it->path, it->flags, it->mode)
                                    : WEFT__LIBC(openat)(it->folder, it->path, it->flags, it->mode);
}

static bool may_wait(const open_request *it)
{
    struct stat status;
    return !(it->flags & (O_NONBLOCK | O_RDWR | O_PATH | O_DIRECTORY)) &&
           WEFT__SYSCALL(SYS_newfstatat, it->folder, it->path, &status) == 0 &&
           S_ISFIFO(status.st_mode);
}

static int open_in(int folder, const char *path, int flags, mode_t mode)
{
    open_request it = {folder, path, flags, mode, -1};
    if (!weft__hooked() || weft__stack_is_shared() || !may_wait(&it) ||
        weft__offload_alone(open_now, &it, "open"))
        open_now(&it);
    weft__forget(it.fd);
    return it.fd;
}

static bool needs_mode(int flags)
{
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

#define MODE_AFTER(flags)                                           \
    ({                                                              \
        va_list rest;                                               \
        va_start(rest, flags);                                      \
        mode_t mode = needs_mode(flags) ? va_arg(rest, mode_t) : 0; \
        va_end(rest);                                               \
        mode;                                                       \
    })

int __openat_2(int folder, const char *path, int flags);

/* _FORTIFY_SOURCE's form has no mode. libc's aborts, with a message, if there should be one. */
static int open_checked(int folder, const char *path, int flags)
{
    if (needs_mode(flags))
        return WEFT__LIBC(__openat_2)(folder, path, flags);
    return open_in(folder, path, flags, 0);
}

#define OPEN_HOOKS(bits)                                                       \
    WEFT__HOOK int open##bits(const char *path, int flags, ...)                \
    {                                                                          \
        return open_in(AT_FDCWD, path, flags, MODE_AFTER(flags));              \
    }                                                                          \
    WEFT__HOOK int openat##bits(int folder, const char *path, int flags, ...)  \
    {                                                                          \
        return open_in(folder, path, flags, MODE_AFTER(flags));                \
    }                                                                          \
    WEFT__HOOK int __open##bits##_2(const char *path, int flags)               \
    {                                                                          \
        return open_checked(AT_FDCWD, path, flags);                            \
    }                                                                          \
    WEFT__HOOK int __openat##bits##_2(int folder, const char *path, int flags) \
    {                                                                          \
        return open_checked(folder, path, flags);                              \
    }

OPEN_HOOKS()
OPEN_HOOKS(64)
