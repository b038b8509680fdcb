/* The calls that make, copy, change and close descriptors. They keep the state right. */
#include "call.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdarg.h>

WEFT__HOOK int socket(int domain, int type, int protocol)
{
    int fd = WEFT__LIBC(socket)(domain, type, protocol);
    weft__record_socket(fd, domain, type, protocol);
    return fd;
}

WEFT__HOOK int close(int fd)
{
    weft__forget(fd);
    return WEFT__LIBC(close)(fd);
}

/* libc closes a stream's descriptor from the inside, where no hook sees it. */
WEFT__HOOK int fclose(FILE *stream)
{
    int saved = errno;
    weft__forget(fileno(stream));
    errno = saved;
    return WEFT__LIBC(fclose)(stream);
}

static int record_copy(int copy, int original)
{
    if (copy >= 0 && copy != original) {
        weft__record_shared(original);
        weft__forget(copy);
    }
    return copy;
}

WEFT__HOOK int dup(int fd)
{
    return record_copy(WEFT__LIBC(dup)(fd), fd);
}

WEFT__HOOK int dup2(int fd, int target)
{
    return record_copy(WEFT__LIBC(dup2)(fd, target), fd);
}

WEFT__HOOK int dup3(int fd, int target, int flags)
{
    return record_copy(WEFT__LIBC(dup3)(fd, target, flags), fd);
}

/* The last argument is an int, a pointer or missing. Like libc, we pass on a pointer's worth. */
#define LAST_ARGUMENT(after)                    \
    ({                                          \
        va_list arguments;                      \
        va_start(arguments, after);             \
        void *last = va_arg(arguments, void *); \
        va_end(arguments);                      \
        last;                                   \
    })

WEFT__HOOK int fcntl(int fd, int command, ...)
{
    if (command == F_SETLKW || command == F_OFD_SETLKW)
        return weft__wait_for_record_lock(fd, command, LAST_ARGUMENT(command));
    int result = WEFT__LIBC(fcntl)(fd, command, LAST_ARGUMENT(command));
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        record_copy(result, fd);
    else if (command == F_SETFL && result == 0)
        weft__record_flags(fd, 0, 0);
    return result;
}

WEFT__HOOK int ioctl(int fd, unsigned long request, ...)
{
    int result = WEFT__LIBC(ioctl)(fd, request, LAST_ARGUMENT(request));
    if (request == FIONBIO && result == 0)
        weft__record_flags(fd, 0, 0);
    else if (request == FIONREAD)
        weft__on_hint(WEFT__ASKED_WHAT_IS_UNREAD);
    return result;
}

static void record_timeout(int fd, int event, const void *value)
{
    struct timeval timeout;
    memcpy(&timeout, value, sizeof timeout);
    unsigned negative = WEFT__LIMIT_NEGATIVE << weft__side_index(event);
    weft__record_flags(fd, WEFT__HAD_TIMEOUT | (timeout.tv_sec < 0 ? negative : 0), negative);
}

WEFT__HOOK int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
    if (WEFT__LIBC(setsockopt)(fd, level, name, value, size))
        return -1;
    if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_RCVTIMEO_NEW))
        record_timeout(fd, WEFT_READ, value);
    else if (level == SOL_SOCKET && (name == SO_SNDTIMEO || name == SO_SNDTIMEO_NEW))
        record_timeout(fd, WEFT_WRITE, value);
    else if ((level == SOL_SOCKET && name == SO_RCVLOWAT) || (level == SOL_TCP && name == TCP_ULP))
        weft__on_hint(WEFT__READS_MAY_STOP_SHORT);
    return 0;
}

/* Only its address matters: no caller of getsockopt but weft__check_hooks can have it. */
static int probe;

WEFT__HOOK int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
    return value == &probe ? 0 : WEFT__LIBC(getsockopt)(fd, level, name, value, size);
}

/* Calls what the program's other libraries would call. Comparing addresses would not do, because
 * another interposer may stand in front of Weft and pass calls on. */
int weft__check_hooks(void)
{
    weft__on_run();
    int saved = errno;
    __typeof__(&getsockopt) theirs = (__typeof__(&getsockopt))dlsym(RTLD_DEFAULT, "getsockopt");
    bool reached = theirs && theirs(-1, SOL_SOCKET, SO_TYPE, &probe, &(socklen_t){0}) == 0;
    Dl_info found = {.dli_fname = "libc"};
    if (!reached) {
        dladdr((void *)theirs, &found);
        weft__warn("the hooks are not active: this program finds its socket calls in %s before it "
                   "finds Weft's. Link the program itself with -lweft, ahead of libc and without "
                   "hiding its symbols, or start it with LD_PRELOAD=libweft.so",
                   found.dli_fname);
    }
    errno = saved;
    return reached ? 0 : -ENOSYS;
}
