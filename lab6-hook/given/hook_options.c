/* fcntl, ioctl and the socket options. Weft never changes what these read, so they only have to
 * notice what the program changes. */
#include "call.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdarg.h>

#include "presence.h"

/* The last argument is an int, a pointer or missing. One pointer's worth covers all three, and is
 * what libc itself passes on. */
#define LAST_ARGUMENT(after)                    \
    ({                                          \
        va_list arguments;                      \
        va_start(arguments, after);             \
        void *last = va_arg(arguments, void *); \
        va_end(arguments);                      \
        last;                                   \
    })

/* Weak: the final stage's version parks. */
__attribute__((weak)) int weft__wait_for_record_lock(int fd, int command, void *range)
{
    return WEFT__LIBC(fcntl)(fd, command, range);
}

static int control(int fd, int command, void *argument)
{
    if (command == F_SETLKW || command == F_OFD_SETLKW)
        return weft__wait_for_record_lock(fd, command, argument);
    int result = WEFT__LIBC(fcntl)(fd, command, argument);
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        weft__note_copy(result, fd);
    else if (command == F_SETFL && result == 0)
        weft__note_new_limits(fd, 0, 0);
    return result;
}

WEFT__HOOK int fcntl(int fd, int command, ...)
{
    return control(fd, command, LAST_ARGUMENT(command));
}

WEFT__HOOK int fcntl64(int fd, int command, ...)
{
    return control(fd, command, LAST_ARGUMENT(command));
}

WEFT__HOOK int ioctl(int fd, unsigned long request, ...)
{
    int result = WEFT__LIBC(ioctl)(fd, request, LAST_ARGUMENT(request));
    if (request == FIONBIO && result == 0)
        weft__note_new_limits(fd, 0, 0);
    else if (request == FIONREAD && weft__hooked())
        weft__note_ready(0);
    return result;
}

WEFT__HOOK int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
    if (weft__answer_probe(fd, value))
        return 0;
    return WEFT__LIBC(getsockopt)(fd, level, name, value, size);
}

static void note_timeout(int fd, int event, const void *value)
{
    struct timeval timeout;
    memcpy(&timeout, value, sizeof timeout);
    unsigned negative = WEFT__LIMIT_NEGATIVE << weft__side_index(event);
    weft__note_new_limits(fd, WEFT__HAD_TIMEOUT | (timeout.tv_sec < 0 ? negative : 0), negative);
}

WEFT__HOOK int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
    int result = WEFT__LIBC(setsockopt)(fd, level, name, value, size);
    if (result)
        return result;
    if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_RCVTIMEO_NEW))
        note_timeout(fd, WEFT_READ, value);
    else if (level == SOL_SOCKET && (name == SO_SNDTIMEO || name == SO_SNDTIMEO_NEW))
        note_timeout(fd, WEFT_WRITE, value);
    else if ((level == SOL_SOCKET && name == SO_RCVLOWAT) || (level == SOL_TCP && name == TCP_ULP))
        weft__unusual_sockets = true;
    return 0;
}
