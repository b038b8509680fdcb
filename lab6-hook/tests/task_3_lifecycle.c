/* Task 6.3: socket and close. */
#include "task_support.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>

/* Volatile, because libc's header promises that socket calls nothing in this file. */
static _Thread_local volatile struct noted {
    int fd, domain, type, protocol;
} noted;

void __real_weft__note_socket(int fd, int domain, int type, int protocol);

void __wrap_weft__note_socket(int fd, int domain, int type, int protocol)
{
    noted = (struct noted){fd, domain, type, protocol};
    __real_weft__note_socket(fd, domain, type, protocol);
}

static void make_sockets(void)
{
    errno = UNTOUCHED;
    noted.fd = -1;
    int plain = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_EQ(noted.fd, plain);
    int flagged = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    CHECK_EQ(noted.fd, flagged);
    CHECK_EQ(errno, UNTOUCHED);
    CHECK(!kernel_is_nonblocking(plain));
    CHECK_EQ(WEFT__SYSCALL(SYS_fcntl, plain, F_GETFD), 0);
    CHECK(kernel_is_nonblocking(flagged));
    CHECK_EQ(WEFT__SYSCALL(SYS_fcntl, flagged, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(weft__socket_option(flagged, SO_TYPE), SOCK_DGRAM);
    CHECK_ERRNO(socket(AF_UNIX, SOCK_STREAM, 99), EPROTONOSUPPORT);
    kernel_close(plain);
    kernel_close(flagged);

    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, IPPROTO_UDP);
    CHECK_EQ(noted.fd, fd);
    CHECK_EQ(noted.domain, AF_INET);
    CHECK(noted.type & SOCK_NONBLOCK);
    CHECK_EQ(noted.protocol, IPPROTO_UDP);
    kernel_close(fd);
}

GRADED_TEST(socket_makes_just_what_was_asked_for, "6.3", 2,
            "Pass the arguments on as they are, to libc and to weft__note_socket. Add no "
            "O_NONBLOCK, and keep libc's errno.")
{
    weft__sys_close(STDIN_FILENO); /* 0 is a number like any other */
    make_sockets();
    run_as_only_task(make_sockets);
}

static ssize_t wait_to_read(void)
{
    return weft_io_wait(ends.ours, WEFT_READ, WEFT_NEVER);
}

GRADED_IN_TASK(socket_starts_its_number_afresh, "6.3", 2,
               "The number's last owner may have been closed where no hook saw it. Tell the table "
               "about each new socket, also with the hooks off.")
{
    for (int on = 1; on >= 0; on--) {
        test_note("the hooks are %s", on ? "on" : "off");
        ends_open_unix(SOCK_STREAM);
        side_task waiter;
        START_PARKED(&waiter, wait_to_read);
        CHECK_OK(weft__sys_close(ends.ours));
        weft_hooks_enable(on);
        CHECK_EQ(socket(AF_INET, SOCK_STREAM, 0), ends.ours);
        CHECK(weft__is_own_tcp(weft__flags_of(weft__fd_find(ends.ours))));
        CHECK_EQ(side_finish(&waiter), -EBADF);
        ends_close();
    }
}

static void close_twice(void)
{
    ends_open_unix(SOCK_STREAM);
    errno = UNTOUCHED;
    CHECK_OK(close(ends.ours));
    CHECK_EQ(errno, UNTOUCHED);
    CHECK_EQ(WEFT__SYSCALL(SYS_fcntl, ends.ours, F_GETFD), -EBADF);
    CHECK_ERRNO(close(ends.ours), EBADF);
    CHECK_ERRNO(close(-1), EBADF);
    kernel_close(ends.peer);
}

static int (*libc_close)(int fd);

/* Linux frees the number even when close fails. */
static int close_and_fail(int fd)
{
    if (libc_close(fd) != 0)
        FAIL("close was tried again, by which time the number could be somebody else's");
    errno = EINTR;
    return -1;
}

GRADED_TEST(close_returns_what_libc_does, "6.3", 1,
            "Inside the hook, `close` is the hook. WEFT__LIBC(close) is libc's.")
{
    close_twice();
    run_as_only_task(close_twice);

    test_note("libc's close of descriptor 0, a pipe, fails with EINTR");
    ends_open_pipe();
    CHECK_EQ(dup2(ends.ours, STDIN_FILENO), STDIN_FILENO);
    weft__fd_ref input;
    CHECK_OK(weft__fd_ref_init(&input, STDIN_FILENO));
    SPY_ON_LIBC(close, close_and_fail, libc_close);
    CHECK_ERRNO(close(STDIN_FILENO), EINTR);
    weft__libc_replace("close", (void *)libc_close);
    CHECK(weft__fd_ref_is_stale(&input));
    ends_close();
}

static void check_that_it_ends_waits(void (*close_ours)(void))
{
    ends_open_unix(SOCK_STREAM);
    side_task first, second;
    START_PARKED(&first, wait_to_read);
    START_PARKED(&second, wait_to_read);
    close_ours();
    test_note("the descriptor is closed, so its waiters should wake");
    CHECK_EQ(side_finish(&first), -EBADF);
    CHECK_EQ(side_finish(&second), -EBADF);
    kernel_close(ends.peer);
}

static void close_here(void)
{
    CHECK_OK(close(ends.ours));
}

GRADED_IN_TASK(close_ends_the_waits_with_ebadf, "6.3", 1,
               "epoll says nothing when a descriptor is closed, so the hook has to.")
{
    check_that_it_ends_waits(close_here);
}

static void *close_and_end(void *unused)
{
    close_here();
    return unused;
}

static void close_on_a_plain_thread(void)
{
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, close_and_end, NULL));
    CHECK_OK(pthread_join(thread, NULL));
}

GRADED_IN_TASK(close_ends_the_waits_from_anywhere, "6.3", 1,
               "The table is the whole process's. close does not ask weft__hooked().")
{
    check_that_it_ends_waits(close_on_a_plain_thread);
    weft_hooks_enable(false);
    check_that_it_ends_waits(close_here);
}

static void close_on_signal(int number)
{
    (void)number;
    close(ends.ours);
}

/* The signal lands at the worst moment: while this thread holds the lock of the table's entry. */
static void close_in_a_handler(void)
{
    CHECK_OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = close_on_signal}, NULL));
    weft__fd *entry = weft__fd_find(ends.ours);
    weft__lock(&entry->lock);
    CHECK_OK(raise(SIGUSR1));
    weft__unlock(&entry->lock);
}

GRADED_IN_TASK(close_is_safe_in_a_signal_handler, "6.3", 1,
               "weft_io_forget takes a lock that the interrupted code may hold. See weft__forget "
               "in given/notes.h.")
{
    check_that_it_ends_waits(close_in_a_handler);
}
