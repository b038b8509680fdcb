// Built as distributions build programs, where libc's headers rename the calls.
#ifdef __OPTIMIZE__
#undef _FORTIFY_SOURCE
#define _FORTIFY_SOURCE 2
#endif
#define _FILE_OFFSET_BITS 64

#include "given_parity_case.h"

#include <sys/sendfile.h>

// Not every compiler and level of optimisation calls these, so the cases also name them.
ssize_t __read_chk(int, void *, size_t, size_t);
ssize_t __recv_chk(int, void *, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void *, size_t, size_t, int, __SOCKADDR_ARG, socklen_t *);
int __poll_chk(struct pollfd *, nfds_t, int, size_t);
int __ppoll_chk(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *, size_t);

enum {
    CHECKED_CALLS = 5,
    CALLS = 11
};

// Volatile, so that the compiler leaves the check to libc.
static volatile size_t wanted = 1;

static ssize_t call(int which, int fd)
{
    char byte[1];
    struct pollfd entry[1] = {{fd, POLLIN, 0}};
    switch (which) {
    case 0:
        return __read_chk(fd, byte, wanted, sizeof byte);
    case 1:
        return __recv_chk(fd, byte, wanted, sizeof byte, 0);
    case 2:
        return __recvfrom_chk(fd, byte, wanted, sizeof byte, 0, (struct sockaddr *)NULL, NULL);
    case 3:
        return __poll_chk(entry, wanted, -1, sizeof entry);
    case 4:
        return __ppoll_chk(entry, wanted, NULL, NULL, sizeof entry);
    case 5:
        return read(fd, byte, wanted);
    case 6:
        return recv(fd, byte, wanted, 0);
    case 7:
        return recvfrom(fd, byte, wanted, 0, NULL, NULL);
    case 8:
        return poll(entry, wanted, -1);
    case 9:
        return ppoll(entry, wanted, NULL, NULL);
    default:
        return preadv2(fd, &(struct iovec){byte, 1}, 1, -1, 0);
    }
}

PARITY_OVER(fortified_calls_wait, OVER_TCP)
{
    for (int which = 0; which < CALLS; which++) {
        meanwhile(peer_writes_abc, far);
        CHECK_EQ(call(which, near), 1);
        join_peers();
        CHECK_GE(read(near, (char[8]){0}, 8), 2);
    }
    CHECK_OK(fcntl(near, F_SETFL, O_NONBLOCK));
    CHECK_ERRNO(call(5, near), EAGAIN);
}

PARITY_OVER(large_file_names_wait, OVER_TCP)
{
    meanwhile(peer_reads_pattern, near);
    CHECK_EQ(sendfile(far, parity_file(), NULL, PATTERN_SIZE), PATTERN_SIZE);
    join_peers();
    meanwhile(peer_reads_pattern, near);
    CHECK_EQ(pwritev2(far, &(struct iovec){(char *)parity_pattern(), PATTERN_SIZE}, 1, -1, 0),
             PATTERN_SIZE);
}

static void overflow(void *which)
{
    wanted = 2;
    call(*(int *)which, -1);
}

TEST(given_fortified_calls_still_abort_on_overflow)
{
    for (int which = 0; which < CHECKED_CALLS; which++) {
        struct child_result result;
        run_in_child(&result, overflow, &which);
        CHECK_EQ(result.signal, SIGABRT);
        CHECK_CONTAINS(result.output, "buffer overflow detected");
    }
}
