// The descriptors that the differential tests work on.
#include "given_parity_case.h"

#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <termios.h>

enum {
    MAX_KEPT = 256,
    SOCKET_BUFFER = 64 * 1024
};

static int kept[MAX_KEPT];
static atomic_size_t kept_count;

int parity_keep(int fd)
{
    CHECK_GE(fd, 0);
    size_t place = kept_count++;
    CHECK_LT(place, MAX_KEPT);
    return kept[place] = fd;
}

// The case may have closed some already. Nothing else is running that could have reused them.
void parity_close_kept(void)
{
    while (kept_count > 0) {
        int fd = kept[--kept_count];
        if (fcntl(fd, F_GETFD) >= 0)
            CHECK_OK(close(fd));
    }
}

void parity_set_option(int fd, int level, int name, int value)
{
    CHECK_OK(setsockopt(fd, level, name, &value, sizeof value));
}

void parity_set_timeout(int fd, int option, long milliseconds)
{
    struct timeval timeout = {milliseconds / 1000, milliseconds % 1000 * 1000};
    CHECK_OK(setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout));
}

void parity_set_nonblocking(int fd, bool on)
{
    CHECK_OK(fcntl(fd, F_SETFL, (fcntl(fd, F_GETFL) & ~O_NONBLOCK) | (on ? O_NONBLOCK : 0)));
}

static int small_socket(int domain, int type)
{
    int fd = parity_keep(socket(domain, type, 0));
    parity_set_option(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER);
    parity_set_option(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER);
    if (domain == AF_INET && type == SOCK_STREAM)
        parity_set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return fd;
}

int parity_bound(int domain, int type)
{
    int fd = small_socket(domain, type);
    struct sockaddr_in address = {(sa_family_t)domain, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = domain == AF_UNIX ? sizeof(sa_family_t) : sizeof address;
    CHECK_OK(bind(fd, (struct sockaddr *)&address, size));
    return fd;
}

int parity_listener(int domain, int backlog)
{
    int fd = parity_bound(domain, SOCK_STREAM);
    CHECK_OK(listen(fd, backlog));
    return fd;
}

int parity_connect(int fd, int to)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    CHECK_OK(getsockname(to, (struct sockaddr *)&address, &size));
    return connect(fd, (struct sockaddr *)&address, size);
}

int parity_client_of(int listener)
{
    int domain;
    CHECK_OK(getsockopt(listener, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}));
    int fd = small_socket(domain, SOCK_STREAM);
    CHECK_OK(parity_connect(fd, listener));
    return fd;
}

static ends tcp_ends(void)
{
    int listener = parity_listener(AF_INET, 1);
    int far = parity_client_of(listener);
    return (ends){parity_keep(accept(listener, NULL, NULL)), far};
}

static ends udp_ends(void)
{
    int near = parity_bound(AF_INET, SOCK_DGRAM), far = parity_bound(AF_INET, SOCK_DGRAM);
    CHECK_OK(parity_connect(near, far));
    CHECK_OK(parity_connect(far, near));
    return (ends){near, far};
}

// Of a Unix socket of this type, or for 0 of a pipe.
static ends paired_ends(int type)
{
    int fds[2];
    CHECK_OK(type ? socketpair(AF_UNIX, type, 0, fds) : pipe(fds));
    if (type)
        parity_set_option(fds[1], SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER);
    return (ends){parity_keep(fds[0]), parity_keep(fds[1])};
}

int parity_fifo(int *writer)
{
    char folder[] = "/tmp/weft-fifo-XXXXXX", path[64];
    CHECK_NOT_NULL(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/fifo", folder);
    CHECK_OK(mkfifo(path, 0600));
    int reader = parity_keep(open(path, O_RDONLY | O_NONBLOCK));
    parity_set_nonblocking(reader, false);
    if (writer)
        *writer = parity_keep(open(path, O_WRONLY));
    CHECK_OK(unlink(path));
    CHECK_OK(rmdir(folder));
    return reader;
}

static ends terminal_ends(void)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0)
        test_skip("this machine has no pseudo-terminals");
    char path[64];
    CHECK_OK(unlockpt(parity_keep(master)));
    CHECK_OK(ptsname_r(master, path, sizeof path));
    int terminal = parity_keep(open(path, O_RDWR | O_NOCTTY));
    struct termios settings;
    CHECK_OK(tcgetattr(terminal, &settings));
    cfmakeraw(&settings);
    CHECK_OK(tcsetattr(terminal, TCSANOW, &settings));
    return (ends){terminal, master};
}

ends parity_channel(int kind)
{
    ends fifo;
    switch (kind) {
    case OVER_TCP:
        return tcp_ends();
    case OVER_UDP:
        return udp_ends();
    case OVER_UNIX:
        return paired_ends(SOCK_STREAM);
    case OVER_UNIX_DGRAM:
        return paired_ends(SOCK_DGRAM);
    case OVER_SEQPACKET:
        return paired_ends(SOCK_SEQPACKET);
    case OVER_PIPE:
        return paired_ends(0);
    case OVER_FIFO:
        fifo.near = parity_fifo(&fifo.far);
        return fifo;
    default:
        return terminal_ends();
    }
}

static char pattern[PATTERN_SIZE];

static void make_pattern(void)
{
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (char)(i % 251);
}

const char *parity_pattern(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_pattern);
    return pattern;
}

int parity_file(void)
{
    int fd = parity_keep(memfd_create("pattern", 0));
    CHECK_EQ(write(fd, parity_pattern(), PATTERN_SIZE), PATTERN_SIZE);
    CHECK_OK(lseek(fd, 0, SEEK_SET));
    return fd;
}

size_t parity_fill(int fd)
{
    size_t total = 0;
    parity_set_nonblocking(fd, true);
    for (ssize_t size; (size = write(fd, parity_pattern(), 4096)) > 0;)
        total += (size_t)size;
    CHECK_EQ(errno, EAGAIN);
    parity_set_nonblocking(fd, false);
    return total;
}
