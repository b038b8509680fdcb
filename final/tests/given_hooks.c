// Where the hooks differ from threads on purpose, what they cost, and how they cope with less.
#include "given_hook_support.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/sendfile.h>

static char text[16];

// ---- Closing and cancelling ----

static void close_and_reuse(void *fd)
{
    ends new = parity_channel(OVER_PIPE);
    peer_writes_abc(new.far);
    CHECK_EQ(dup2(new.near, *(int *)fd), *(int *)fd);
}

static int wait_by(int way, int fd, struct pollfd *entry)
{
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(fd, &reads);
    *entry = (struct pollfd){fd, POLLIN, 0};
    if (way == 0)
        return poll(entry, 1, -1);
    if (way == 1)
        return select(fd + 1, &reads, NULL, NULL, NULL);
    return way == 2 ? (int)read(fd, text, 8) : epoll_wait(fd, &(struct epoll_event){0}, 1, -1);
}

TASK_TEST(closing_ends_every_kind_of_wait)
{
    for (int way = 0; way < 4; way++) {
        int fd = way == 3 ? parity_keep(epoll_create1(0)) : parity_channel(OVER_FIFO).near;
        struct pollfd entry;
        CHECK_OK(weft_go(close_and_reuse, &fd));
        if (way > 0) {
            CHECK_ERRNO(wait_by(way, fd, &entry), EBADF);
        } else {
            CHECK_EQ(wait_by(way, fd, &entry), 1);
            CHECK_EQ(entry.revents, POLLNVAL);
        }
    }
}

TASK_TEST(cancelling_ends_every_kind_of_wait)
{
    int set = parity_keep(epoll_create1(0));
    ends tcp = parity_channel(OVER_TCP), terminal = parity_channel(OVER_PTY);
    for (int way = 0; way < 4; way++) {
        cancel_next_wait();
        CHECK_ERRNO(wait_by(way, way == 3 ? set : terminal.near, &(struct pollfd){0}), ECANCELED);
    }
    struct timespec left;
    cancel_next_wait();
    CHECK_EQ(clock_nanosleep(CLOCK_BOOTTIME, 0, &(struct timespec){1000, 0}, &left), ECANCELED);
    CHECK(left.tv_sec > 0 && left.tv_sec < 1000);

    int file = parity_file();
    cancel_next_wait();
    ssize_t sent = sendfile(tcp.far, file, NULL, PATTERN_SIZE);
    CHECK_GT(sent, 0);
    CHECK_EQ(lseek(file, 0, SEEK_CUR), sent);

    parity_set_option(tcp.far, SOL_SOCKET, SO_RCVLOWAT, 4);
    cancel_next_wait();
    CHECK_ERRNO(read(tcp.far, text, 8), ECANCELED);
}

// ---- closefrom and close_range ----

// The harness keeps descriptors of its own, so everything happens above them.
enum {
    FIRST_OURS = 64
};

static void occupy_low_numbers(void)
{
    while (parity_keep(eventfd(0, 0)) < FIRST_OURS - 1)
        continue;
}

static ends doomed;
static atomic_bool wait_ended, all_closed;

static void wait_for_doomed(void *unused MAYBE_UNUSED)
{
    CHECK_ERRNO(read(doomed.near, text, 8), EBADF);
    wait_ended = true;
}

static void *close_everything(void *unused MAYBE_UNUSED)
{
    closefrom(FIRST_OURS);
    all_closed = true;
    return NULL;
}

static void close_everything_in_handler(int number MAYBE_UNUSED)
{
    close_everything(NULL);
}

static void close_everything_each_way(void *unused MAYBE_UNUSED)
{
    for (int way = 0; way < 4; way++) {
        doomed = parity_channel(OVER_TCP);
        int own_set = parity_keep(epoll_create1(0));
        CHECK_OK(epoll_ctl(own_set, EPOLL_CTL_ADD, doomed.far, &(struct epoll_event){0}));
        wait_ended = all_closed = false;
        CHECK_OK(weft_scheduler_submit(weft_scheduler_current(), 0, wait_for_doomed, NULL));
        weft_yield();
        pthread_t thread;
        if (way == 0) {
            close_everything(NULL);
        } else if (way == 1) {
            CHECK_OK(close_range(FIRST_OURS, 500, 0));
        } else if (way == 2) {
            CHECK_OK(pthread_create(&thread, NULL, close_everything, NULL));
            CHECK_OK(pthread_join(thread, NULL));
        } else {
            signal(SIGUSR1, close_everything_in_handler);
            raise(SIGUSR1);
        }
        CHECK_ERRNO(fcntl(doomed.far, F_GETFD), EBADF);
        CHECK_ERRNO(fcntl(own_set, F_GETFD), EBADF);
        SLEEP_UNTIL(wait_ended);
        CHECK_OK(usleep(100));
    }
}

TEST(given_closing_everything_spares_the_runtime)
{
    if (under_valgrind() || under_emulator())
        test_skip("the emulator has descriptors of its own");
    occupy_low_numbers();
    parity_keep(eventfd(0, 0));
    parity_run_tasks(2, close_everything_each_way);
    CHECK_ERRNO(close_range(9, 8, 0), EINVAL);
    int fd = parity_keep(eventfd(0, 0));
    CHECK_OK(close_range((unsigned)fd, (unsigned)fd, CLOSE_RANGE_CLOEXEC));
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    parity_close_kept();
}

// ---- Cost ----

static atomic_int receives, sends;
static __typeof__(&recvfrom) real_recvfrom;
static __typeof__(&sendto) real_sendto;

static ssize_t counted_recvfrom(int fd, void *buffer, size_t size, int flags,
                                __SOCKADDR_ARG address, socklen_t *room)
{
    receives++;
    return real_recvfrom(fd, buffer, size, flags, address, room);
}

static ssize_t counted_sendto(int fd, const void *buffer, size_t size, int flags,
                              __CONST_SOCKADDR_ARG address, socklen_t address_size)
{
    sends++;
    return real_sendto(fd, buffer, size, flags, address, address_size);
}

static unsigned long other_system_calls(void)
{
    return count_syscalls(SYS_fcntl) + count_syscalls(SYS_getsockopt) + count_syscalls(SYS_ppoll) +
           count_syscalls(SYS_ioctl) + count_syscalls(SYS_epoll_ctl);
}

static void echo(void *fd)
{
    char request[16];
    while (read(*(int *)fd, request, sizeof request) == 3)
        peer_writes_abc(*(int *)fd);
}

static void exchange(int fd, int times)
{
    for (int i = 0; i < times; i++) {
        peer_writes_abc(fd);
        CHECK_EQ(read(fd, text, sizeof text), 3);
    }
}

TASK_TEST(a_private_tcp_socket_costs_one_system_call_a_call)
{
    static ends tcp;
    tcp = parity_channel(OVER_TCP);
    CHECK_OK(weft_go(echo, &tcp.far));
    exchange(tcp.near, 3);
    real_recvfrom = WEFT__LIBC(recvfrom);
    real_sendto = WEFT__LIBC(sendto);
    REPLACE_LIBC(recvfrom, counted_recvfrom);
    REPLACE_LIBC(sendto, counted_sendto);
    unsigned long before = other_system_calls();
    exchange(tcp.near, 50);
    CHECK_EQ(receives, 100);
    CHECK_EQ(sends, 100);
    CHECK_EQ(other_system_calls(), before);
    CHECK_OK(close(tcp.near));
}

// ---- Kernels with less, and failures ----

static int refusal;

static ssize_t refuse_nowait(int fd MAYBE_UNUSED, const struct iovec *buffers MAYBE_UNUSED,
                             int count MAYBE_UNUSED, off_t offset MAYBE_UNUSED, int flags)
{
    CHECK_EQ(flags, RWF_NOWAIT);
    errno = refusal;
    return -1;
}

PARITY_OVER(a_kernel_without_rwf_nowait, OVER_STREAM_SOCKETS | OVER_PIPE)
{
    refusal = kind == OVER_TCP ? ENOSYS : EOPNOTSUPP;
    REPLACE_LIBC(preadv2, refuse_nowait);
    REPLACE_LIBC(pwritev2, refuse_nowait);
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(readv(near, &(struct iovec){text, 8}, 1), 3);
    meanwhile(peer_reads_pattern, near);
    CHECK_EQ(writev(far, &(struct iovec){(char *)parity_pattern(), PATTERN_SIZE}, 1), PATTERN_SIZE);
    join_peers();
    if (kind == OVER_PIPE)
        CHECK_ERRNO(read(far, text, 8), EBADF);
    parity_set_nonblocking(near, true);
    CHECK_ERRNO(readv(near, &(struct iovec){text, 8}, 1), EAGAIN);
}

PARITY_OVER(a_process_that_may_have_no_more_timers, OVER_FIFO)
{
    fault_syscall(SYS_timer_create, FAULT_EVERY, EAGAIN);
    parity_check_read_waits(near, far);
}

PARITY_OVER(poll_of_what_epoll_cannot_take, OVER_PIPE)
{
    if (parity_on_worker())
        fault_syscall(SYS_epoll_ctl, FAULT_EVERY, ENOSPC);
    struct pollfd entry = {near, POLLIN, 0};
    TAKES(25, CHECK_EQ(poll(&entry, 1, 25), 0));
    meanwhile(peer_writes_abc, far);
    CHECK_EQ(poll(&entry, 1, -1), 1);
    fault_clear();
}

TASK_TEST(poll_and_select_report_a_lack_of_memory)
{
    int fd = parity_channel(OVER_PIPE).near;
    fault_alloc(FAULT_EVERY);
    CHECK_ERRNO(wait_by(0, fd, &(struct pollfd){0}), ENOMEM);
    CHECK_ERRNO(wait_by(1, fd, &(struct pollfd){0}), ENOMEM);
    fault_clear();
}

// ---- Before main, and after it ----

// Does without the harness, which is not there yet or any more.
static bool hooks_work(void)
{
    int fds[2];
    char byte;
    return socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0 && usleep(10) == 0 &&
           write(fds[1], "x", 1) == 1 && poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1) == 1 &&
           read(fds[0], &byte, 1) == 1 && close(fds[0]) == 0 && close(fds[1]) == 0;
}

static void print_verdict(void *when)
{
    fprintf(stderr, "%s: %s\n", (char *)when, hooks_work() ? "they work" : "they fail");
}

// Ahead of the library's own constructors. Only when asked, since the hooks may be stubs.
__attribute__((constructor(101))) static void use_hooks_early(void)
{
    if (!getenv("WEFT_TEST_CONSTRUCTOR"))
        return;
    print_verdict("plain");
    _exit(weft_run(1, print_verdict, "in a task"));
}

static void start_again(void *unused MAYBE_UNUSED)
{
    char program[4096] = "";
    CHECK_GT(readlink("/proc/self/exe", program, sizeof program - 1), 0);
    CHECK_OK(setenv("WEFT_TEST_CONSTRUCTOR", "1", true));
    execl(program, program, "given_hooks_work_in_a_constructor", NULL);
}

TEST(given_hooks_work_in_a_constructor)
{
    if (under_emulator())
        test_skip("the kernel cannot start this program");
    struct child_result result;
    run_in_child(&result, start_again, NULL);
    CHECK_STR_EQ(result.output, "plain: they work\nin a task: they work\n");
    CHECK_EQ(result.status, 0);
}

static void use_hooks_at_exit(void)
{
    print_verdict("at exit");
}

static void exit_if_asked(void *asked)
{
    CHECK(hooks_work());
    if (*(bool *)asked)
        exit(0);
}

static void run_then_exit(void *from_task)
{
    atexit(use_hooks_at_exit);
    CHECK_OK(weft_run(1, exit_if_asked, from_task));
    exit(0);
}

TEST(given_hooks_work_at_exit)
{
    // An exit from a task leaves the scheduler's memory, which a leak check would report.
    for (int from_task = 0; from_task <= !under_valgrind(); from_task++) {
        struct child_result result;
        run_in_child(&result, run_then_exit, &(bool){from_task});
        CHECK_CONTAINS(result.output, "at exit: they work");
        CHECK_EQ(result.signal, 0);
    }
}
