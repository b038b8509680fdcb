// Sleeping, poll, select and epoll.
#include "given_parity_case.h"

#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>

static const struct timespec two_ms = {.tv_nsec = 2000000}, invalid = {.tv_nsec = 1000000000};

static void peer_fails_a_call(int unused MAYBE_UNUSED)
{
    CHECK_ERRNO(close(-1), EBADF);
}

PARITY(sleeps_are_never_short_and_leave_errno)
{
    meanwhile(peer_fails_a_call, 0);
    errno = EDOM;
    TAKES(0.9, CHECK_OK(usleep(900)));
    TAKES(2, CHECK_OK(nanosleep(&two_ms, NULL)));
    TAKES(2, CHECK_OK(thrd_sleep(&two_ms, NULL)));
    TAKES(2, CHECK_OK(poll(NULL, 0, 2)));
    TAKES(2, CHECK_OK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 2000})));
    CHECK_OK(sleep(0));
    CHECK_EQ(errno, EDOM);
    CHECK_ERRNO(nanosleep(&invalid, NULL), EINVAL);
    CHECK_ERRNO(nanosleep(&(struct timespec){.tv_sec = -1}, NULL), EINVAL);
    CHECK_LT(thrd_sleep(&invalid, NULL), -1);
}

PARITY(clock_nanosleep_on_each_clock)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME, CLOCK_TAI};
    for (size_t i = 0; i < sizeof clocks / sizeof *clocks; i++) {
        errno = EDOM;
        TAKES(2, CHECK_OK(clock_nanosleep(clocks[i], 0, &two_ms, NULL)));
        struct timespec end, now;
        CHECK_OK(clock_gettime(clocks[i], &end));
        end.tv_sec += (end.tv_nsec + 3000000) / 1000000000;
        end.tv_nsec = (end.tv_nsec + 3000000) % 1000000000;
        TAKES(0, CHECK_OK(clock_nanosleep(clocks[i], TIMER_ABSTIME, &end, NULL)));
        CHECK_OK(clock_gettime(clocks[i], &now));
        CHECK_GE((now.tv_sec - end.tv_sec) * 1000000000 + now.tv_nsec, end.tv_nsec);
        CHECK_OK(clock_nanosleep(clocks[i], TIMER_ABSTIME, &two_ms, NULL));
        CHECK_EQ(clock_nanosleep(clocks[i], 0, &invalid, NULL), EINVAL);
        CHECK_EQ(errno, EDOM);
    }
    CHECK_EQ(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &two_ms, NULL), EINVAL);
    CHECK_OK(
        clock_nanosleep(CLOCK_PROCESS_CPUTIME_ID, TIMER_ABSTIME, &(struct timespec){0, 1}, NULL));
}

static atomic_bool stop_yielding;

static void peer_only_yields(int unused MAYBE_UNUSED)
{
    while (!stop_yielding)
        weft_yield();
}

PARITY_OVER(waits_end_beside_a_task_that_only_yields, OVER_TCP)
{
    stop_yielding = false;
    meanwhile(peer_only_yields, 0);
    CHECK_OK(usleep(1000));
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(read(near, (char[8]){0}, 8), 3);
    stop_yielding = true;
}

PARITY_OVER(poll_fills_in_each_entry, OVER_ALL)
{
    struct pollfd fds[] = {{near, POLLIN, 7},
                           {-1, POLLIN, 7},
                           {near, POLLIN | POLLPRI, 7},
                           {parity_file(), POLLPRI, 7}};
    CHECK_EQ(poll(fds, 4, 0), 0);
    TAKES(2, CHECK_EQ(ppoll(fds, 4, &two_ms, NULL), 0));
    meanwhile(peer_writes_abc, far);
    errno = EDOM;
    CHECK_EQ(poll(fds, 4, -1), 2);
    CHECK_EQ(errno, EDOM);
    for (size_t i = 0; i < 4; i++)
        CHECK_EQ(fds[i].revents, i % 2 ? 0 : POLLIN);
    fds[1].fd = 900;
    CHECK_EQ(ppoll(fds, 4, NULL, NULL), 3);
    CHECK_EQ(fds[1].revents, POLLNVAL);
    CHECK_ERRNO(ppoll(fds, 4, &invalid, NULL), EINVAL);
}

PARITY_OVER(poll_reports_a_hang_up_unasked_and_ignores_data, OVER_UNIX | OVER_PIPES)
{
    struct pollfd entry = {near, 0, 0};
    peer_writes_abc(far);
    TAKES(2, CHECK_EQ(poll(&entry, 1, 2), 0));
    meanwhile(peer_closes, far);
    CHECK_EQ(poll(&entry, 1, -1), 1);
    CHECK_EQ(entry.revents, POLLHUP);
}

static void peer_makes_room(int fd)
{
    static char sink[PATTERN_SIZE];
    CHECK_GT(read(fd, sink, sizeof sink), 0);
}

static fd_set only(int fd)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    return set;
}

PARITY_OVER(poll_and_select_wait_for_room, OVER_UNIX | OVER_PIPES)
{
    for (int round = 0; round < 3; round++) {
        struct pollfd entry = {far, round ? POLLOUT | POLLIN : POLLOUT, 0};
        fd_set writes = only(far);
        parity_fill(far);
        meanwhile(peer_makes_room, near);
        CHECK_EQ(round < 2 ? poll(&entry, 1, -1) : select(far + 1, NULL, &writes, NULL, NULL), 1);
        CHECK(round < 2 ? entry.revents == POLLOUT : FD_ISSET(far, &writes));
        join_peers();
    }
}

PARITY_OVER(select_rewrites_its_sets_and_timeout, OVER_ALL)
{
    int idle = parity_channel(OVER_PIPE).near;
    fd_set reads = only(near), urgent = only(near);
    struct timeval timeout = {.tv_usec = 2000};
    TAKES(2, CHECK_EQ(select(FD_SETSIZE, &reads, NULL, &urgent, &timeout), 0));
    CHECK(!FD_ISSET(near, &reads) && !FD_ISSET(near, &urgent));
    CHECK_EQ(timeout.tv_sec + timeout.tv_usec, 0);

    reads = urgent = only(near);
    FD_SET(idle, &reads);
    timeout = (struct timeval){998, 2000000};
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(select(idle + 1, &reads, NULL, &urgent, &timeout), 1);
    CHECK(FD_ISSET(near, &reads) && !FD_ISSET(idle, &reads) && !FD_ISSET(near, &urgent));
    CHECK_LT(timeout.tv_sec, 1000);
    CHECK_GT(timeout.tv_sec, 0);
    CHECK_EQ(select(near + 1, &reads, NULL, NULL, &(struct timeval){0}), 1);
    CHECK_EQ(pselect(near + 1, &reads, NULL, NULL, NULL, NULL), 1);
}

PARITY_OVER(select_does_not_take_a_hang_up_for_urgent_data, OVER_PIPE | OVER_UNIX)
{
    CHECK_OK(close(far));
    fd_set urgent = only(near);
    TAKES(2, CHECK_EQ(pselect(near + 1, NULL, NULL, &urgent, &two_ms, NULL), 0));
}

static void peer_sends_urgent(int fd)
{
    CHECK_EQ(send(fd, "!", 1, MSG_OOB), 1);
}

PARITY_OVER(select_waits_for_urgent_data, OVER_TCP)
{
    fd_set urgent = only(near);
    meanwhile(peer_sends_urgent, far);
    CHECK_EQ(select(near + 1, NULL, NULL, &urgent, NULL), 1);
    CHECK_EQ(recv(near, (char[1]){0}, 1, MSG_OOB), 1);
}

PARITY_OVER(select_with_odd_arguments, OVER_PIPE)
{
    CHECK_OK(close(far));
    fd_set reads = only(far);
    CHECK_ERRNO(select(far + 1, &reads, NULL, NULL, NULL), EBADF);
    CHECK(FD_ISSET(far, &reads));
    CHECK_ERRNO(select(-1, NULL, NULL, NULL, NULL), EINVAL);
    CHECK_ERRNO(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = -1}), EINVAL);
    CHECK_ERRNO(select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = -1}), EINVAL);
    CHECK_ERRNO(pselect(-1, NULL, NULL, NULL, NULL, NULL), EINVAL);
    CHECK_ERRNO(pselect(0, NULL, NULL, NULL, &invalid, NULL), EINVAL);
    // These two have descriptors of their own, high up, or read the whole set themselves.
    if (under_valgrind() || under_emulator())
        return;
    reads = only(near);
    CHECK_EQ(select(1 << 20, &reads, NULL, NULL, NULL), 1);
}

static int epoll_set_of(int fd, uint32_t events)
{
    int set = parity_keep(epoll_create1(0));
    CHECK_OK(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){events, {.u64 = 42}}));
    return set;
}

PARITY_OVER(epoll_wait_on_the_programs_own_set, OVER_ALL)
{
    int level = epoll_set_of(near, EPOLLIN), edge = epoll_set_of(near, EPOLLIN | EPOLLET);
    struct epoll_event events[2];
    CHECK_EQ(epoll_wait(level, events, 2, 0), 0);
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(epoll_wait(level, events, 2, -1), 1);
    CHECK_EQ(events[0].data.u64, 42);
    join_peers();
    CHECK_EQ(epoll_pwait(level, events, 2, -1, NULL), 1);
    CHECK_EQ(epoll_wait(edge, events, 2, -1), 1);
    TAKES(2, CHECK_EQ(epoll_wait(edge, events, 2, 2), 0));
    CHECK_ERRNO(epoll_wait(level, events, 0, -1), EINVAL);
    CHECK_ERRNO(epoll_wait(near, events, 2, -1), EINVAL);
    CHECK_ERRNO(epoll_wait(900, events, 2, -1), EBADF);
}

#if __GLIBC_PREREQ(2, 35)
PARITY_OVER(epoll_pwait2_counts_nanoseconds, OVER_PIPE)
{
    if (under_valgrind() || under_emulator())
        test_skip("epoll_pwait2 is not emulated");
    int set = epoll_set_of(near, EPOLLIN);
    struct epoll_event event;
    TAKES(2, CHECK_EQ(epoll_pwait2(set, &event, 1, &two_ms, NULL), 0));
    CHECK_ERRNO(epoll_pwait2(set, &event, 1, &invalid, NULL), EINVAL);
}
#endif

static void peer_signals(int unused MAYBE_UNUSED)
{
    CHECK_OK(kill(getpid(), SIGUSR1));
}

PARITY_OVER(a_signal_that_only_the_mask_lets_through_ends_the_wait, OVER_PIPE)
{
    sigset_t blocked, open, after;
    sigemptyset(&open);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    CHECK_OK(sigprocmask(SIG_BLOCK, &blocked, NULL));
    parity_count_signal(SIGUSR1);
    struct pollfd entry = {near, POLLIN, 0};
    fd_set reads = only(near);

    peer_signals(0);
    TAKES(2, CHECK_EQ(ppoll(&entry, 1, &two_ms, &blocked), 0));
    CHECK_EQ(parity_signals, 0);
    CHECK_ERRNO(ppoll(&entry, 1, NULL, &open), EINTR);
    meanwhile(peer_signals, 0);
    CHECK_ERRNO(pselect(near + 1, &reads, NULL, NULL, NULL, &open), EINTR);
    join_peers();
    CHECK_EQ(parity_signals, 2);
    meanwhile(peer_signals, 0);
    CHECK_ERRNO(epoll_pwait(epoll_set_of(near, EPOLLIN), &(struct epoll_event){0}, 1, -1, &open),
                EINTR);
    CHECK_OK(sigprocmask(SIG_BLOCK, NULL, &after));
    CHECK(sigismember(&after, SIGUSR1));
}
