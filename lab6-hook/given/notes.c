#include "notes.h"

#include <netinet/in.h>
#include <pthread.h>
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

static void next_epoch(void)
{
    weft__epoch++;
}

__attribute__((constructor)) static void count_forks(void)
{
    pthread_atfork(next_epoch, NULL, NULL);
}

static void note_new(int fd, unsigned flags, bool nonblocking)
{
    weft__fd *entry;
    if (weft__fd_get(fd, &entry))
        return;
    weft_io_forget(fd);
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
    weft__lock(&entry->notes.lock);
    entry->notes.flags &= ~clear;
    entry->notes.flags |= set;
    weft__unlock(&entry->notes.lock);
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
    return WEFT__IS_OTHER;
}

unsigned weft__classify(const weft__fd_ref *ref)
{
    unsigned flags = weft__flags_of(ref->entry);
    if (flags & (WEFT__IS_SOCKET | WEFT__IS_FILE | WEFT__IS_OTHER))
        return flags;
    struct stat status;
    if (fstat(ref->fd, &status))
        return 0;
    unsigned kind = kind_of(&status);
    ref->entry->notes.flags |= kind;
    return flags | kind;
}

int weft__socket_option(int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    int error = (int)WEFT__SYSCALL(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
    return error ? error : value;
}

int weft__poll_now(int fd, short events)
{
    struct pollfd entry = {.fd = fd, .events = events};
    struct timespec no_time = {0};
    while (WEFT__SYSCALL(SYS_ppoll, &entry, 1, &no_time) == -EINTR)
        continue;
    return entry.revents;
}
