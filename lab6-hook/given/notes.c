#include "notes.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum {
    BOTH_LIMITS_KNOWN = WEFT__LIMIT_KNOWN * 3,
    BOTH_LIMITS_NEGATIVE = WEFT__LIMIT_NEGATIVE * 3
};

/* /dev/null, /dev/zero, /dev/urandom and their kin. */
enum {
    MEMORY_DEVICES = 1
};

atomic_uint weft__epoch;
atomic_bool weft__unusual_sockets;

static void note_new(int fd, unsigned flags, bool nonblocking)
{
    weft__fd *entry;
    if (weft__fd_get(fd, &entry))
        return;
    weft__forget(fd);
    weft__fd_notes *notes = &entry->notes;
    atomic_store_explicit(&notes->epoch, weft__epoch, memory_order_relaxed);
    for (size_t side = 0; side < WEFT__LENGTH(notes->wait_limit); side++)
        atomic_store_explicit(&notes->wait_limit[side], nonblocking ? 0 : WEFT_NEVER,
                              memory_order_relaxed);
    atomic_store_explicit(&notes->flags, flags | WEFT__IS_SOCKET | WEFT__IS_OWN,
                          memory_order_release);
}

void weft__note_socket(int fd, int domain, int type, int protocol)
{
    bool tcp = (domain == AF_INET || domain == AF_INET6) &&
               (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM &&
               (protocol == 0 || protocol == IPPROTO_TCP);
    note_new(fd, BOTH_LIMITS_KNOWN | (tcp ? WEFT__IS_TCP : 0), type & SOCK_NONBLOCK);
}

/* A TCP connection inherits its listener's timeouts, but not its O_NONBLOCK. */
void weft__note_accepted(int fd, int listener, int flags)
{
    weft__fd *entry = weft__fd_find(listener);
    unsigned parent = entry ? weft__flags_of(entry) : 0;
    unsigned inherited = parent & (WEFT__IS_TCP | WEFT__HAD_TIMEOUT);
    if (parent & WEFT__IS_TCP)
        inherited |= parent & BOTH_LIMITS_NEGATIVE;
    if ((parent & WEFT__IS_OWN) && !(parent & WEFT__HAD_TIMEOUT))
        inherited |= BOTH_LIMITS_KNOWN;
    note_new(fd, inherited, flags & SOCK_NONBLOCK);
}

/* Under the lock, so that nobody is left acting on, or about to store, what was true before. */
static void change_flags(int fd, unsigned set, unsigned clear)
{
    weft__fd *entry;
    if (weft__fd_get(fd, &entry))
        return;
    /* The code that a handler has interrupted may hold the lock. Remembering nothing is safe. */
    if (weft__on_detour()) {
        entry->notes.flags &= ~(clear | WEFT__IS_OWN);
        entry->notes.flags |= set;
        return;
    }
    weft__lock(&entry->notes.lock);
    entry->notes.flags &= ~clear;
    entry->notes.flags |= set;
    weft__unlock(&entry->notes.lock);
}

void weft__note_internal(int fd)
{
    weft__forget(fd);
    change_flags(fd, WEFT__IS_INTERNAL, 0);
}

void weft__note_shared(int fd)
{
    change_flags(fd, 0, WEFT__IS_OWN);
}

void weft__note_new_limits(int fd, unsigned set, unsigned clear)
{
    change_flags(fd, set, clear | BOTH_LIMITS_KNOWN);
}

static unsigned kind_of(const struct stat *status)
{
    mode_t mode = status->st_mode;
    if (S_ISSOCK(mode))
        return WEFT__IS_SOCKET;
    if (S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode) ||
        (S_ISCHR(mode) && major(status->st_rdev) == MEMORY_DEVICES))
        return WEFT__IS_FILE;
    return WEFT__IS_OTHER | (S_ISFIFO(mode) ? WEFT__IS_PIPE : 0) |
           (S_ISCHR(mode) ? WEFT__IS_DEVICE : 0);
}

WEFT__NOINLINE unsigned weft__classify(const weft__fd_ref *ref)
{
    unsigned flags = weft__flags_of(ref->entry);
    if (flags & WEFT__IS_SOCKET)
        return flags;
    struct stat status;
    if (fstat(ref->fd, &status))
        return 0;
    unsigned kind = kind_of(&status);
    ref->entry->notes.flags |= kind & WEFT__IS_SOCKET;
    return flags | kind;
}

int weft__socket_option(int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    int error = (int)WEFT__SYSCALL(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
    return error ? error : value;
}

int weft__kernel_table_size(int otherwise)
{
    static const char label[] = "\nFDSize:";
    int fd = (int)WEFT__SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return otherwise;
    char status[512] = "";
    weft__sys_read(fd, status, sizeof status - 1);
    weft__sys_close(fd);
    const char *line = strstr(status, label);
    long size = line ? strtol(line + strlen(label), NULL, 10) : 0;
    return size > 0 ? (int)size : otherwise;
}

int weft__poll_now(int fd, short events)
{
    struct pollfd entry = {.fd = fd, .events = events};
    struct timespec no_time = {0};
    while (WEFT__SYSCALL(SYS_ppoll, &entry, 1, &no_time) == -EINTR)
        continue;
    return entry.revents;
}
