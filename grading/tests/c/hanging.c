// Tests that never finish, and tests that only look as if they never would.
#include "harness.h"

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define STUCK(name, ...) GRADED_TEST(name, "1.4", 1, "A hint.", __VA_ARGS__)
#define SLOW(name) GRADED_TEST(name, "1.5", 1, "A hint.")

enum {
    MS = 1000000,
    LONG_MS = 1200 // far more than it takes to see a deadlock
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static atomic_int flag;

static void *take_lock(void *unused)
{
    pthread_setname_np(pthread_self(), "taker");
    pthread_mutex_lock(&lock);
    flag = 1;
    return unused;
}

STUCK(deadlocks)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    CHECK_OK(pthread_create(&thread, NULL, take_lock, NULL));
    CHECK_OK(pthread_join(thread, NULL));
}

static void wait_for(long milliseconds)
{
    uint64_t end = test_now_ns() + (uint64_t)milliseconds * MS;
    struct timespec deadline = {.tv_sec = end / (1000 * MS), .tv_nsec = end % (1000 * MS)};
    pthread_mutex_lock(&lock);
    CHECK_EQ(pthread_cond_clockwait(&never, &lock, CLOCK_MONOTONIC, &deadline), ETIMEDOUT);
}

STUCK(waits_an_hour)
{
    wait_for(3600 * 1000);
}

STUCK(spins, .seconds = 1)
{
    while (!flag)
        continue;
}

STUCK(naps, .seconds = 1)
{
    while (!flag)
        poll(NULL, 0, 10);
}

SLOW(awaits_a_deadline)
{
    wait_for(LONG_MS);
}

SLOW(awaits_a_timerfd)
{
    struct pollfd timer = {.fd = timerfd_create(CLOCK_MONOTONIC, 0), .events = POLLIN};
    CHECK_OK(timerfd_settime(timer.fd, 0, &(struct itimerspec){.it_value = {1, 200 * MS}}, NULL));
    CHECK_EQ(poll(&timer, 1, -1), 1);
    close(timer.fd);
}

static void set_flag(int number)
{
    flag = number;
}

SLOW(awaits_an_alarm)
{
    signal(SIGALRM, set_flag);
    CHECK_OK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {1, 200000}}, NULL));
    WAIT_UNTIL(flag);
}

SLOW(awaits_an_orphan)
{
    int ends[2];
    CHECK_OK(pipe(ends));
    if (fork() == 0) {
        if (fork() == 0)
            poll(NULL, 0, LONG_MS);
        _exit(0);
    }
    wait(NULL);
    close(ends[1]);
    CHECK_EQ(read(ends[0], &(char){0}, 1), 0);
    close(ends[0]);
}

SLOW(awaits_a_socket_timeout)
{
    int ends[2];
    struct timeval limit = {1, 200000};
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    CHECK_OK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    CHECK_ERRNO(read(ends[0], &(char){0}, 1), EAGAIN);
    close(ends[0]);
    close(ends[1]);
}

static bool has_passed(uint64_t moment)
{
    return test_now_ns() > moment;
}

SLOW(awaits_the_clock)
{
    uint64_t end = test_now_ns() + (uint64_t)LONG_MS * MS;
    WAIT_UNTIL(has_passed(end));
}

static struct sockaddr_in address = {.sin_family = AF_INET};

static int new_listener(int backlog)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    CHECK_OK(bind(fd, &address, sizeof address));
    CHECK_OK(getsockname(fd, &address, &(socklen_t){sizeof address}));
    CHECK_OK(listen(fd, backlog));
    return fd;
}

static int new_client(int flags)
{
    int fd = socket(AF_INET, SOCK_STREAM | flags, 0);
    CHECK(connect(fd, &address, sizeof address) == 0 || errno == EINPROGRESS);
    return fd;
}

STUCK(accepts_nobody)
{
    CHECK_GE(accept(new_listener(1), NULL, NULL), 0);
}

STUCK(polls_its_own_connection)
{
    new_listener(1);
    CHECK_EQ(poll(&(struct pollfd){.fd = new_client(0), .events = POLLIN}, 1, -1), 1);
}

STUCK(gets_no_datagram)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    CHECK_OK(bind(fd, &address, sizeof address));
    CHECK_EQ(recv(fd, &(char){0}, 1, 0), 1);
}

STUCK(fills_a_socket)
{
    static char bytes[1 << 16];
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    for (;;)
        CHECK_GT(send(ends[0], bytes, sizeof bytes, 0), 0);
}

// A listener with a full queue drops the SYN, and the kernel sends it again a second later.
SLOW(awaits_a_second_syn)
{
    int listener = new_listener(0), first = new_client(0);
    CHECK_EQ(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1), 1);
    int second = new_client(SOCK_NONBLOCK);
    close(accept(listener, NULL, NULL));
    close(accept(listener, NULL, NULL));
    close(second);
    close(first);
    close(listener);
}

// test_hangs.py is the server.
SLOW(awaits_another_program)
{
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons((uint16_t)atoi(getenv("SLOW_SERVER_PORT")));
    int fd = new_client(0);
    CHECK_EQ(send(fd, "?", 1, 0), 1);
    CHECK_EQ(recv(fd, &(char){0}, 1, 0), 1);
    close(fd);
}
