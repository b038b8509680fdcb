// Tests that never finish, and tests that only look as if they never would.
#include "harness.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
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
