/* Cancellation through every kind of wait, and the shield. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "given_support.h"

/* Things to wait for, of which none will ever be ready. */
static struct {
    weft_chan *chan;
    weft_mutex *held, *free;
    weft_cond *cond;
    weft_semaphore *semaphore;
    weft_waitgroup *group;
    weft_task *endless;
    int sockets[2], full_pipe[2], empty_pipe[2], listener, crowded, queued, epoll, event, file;
    struct sockaddr_un crowded_at;
    socklen_t crowded_size;
} never;

static char bytes[1 << 16];

static void fill(int fd)
{
    CHECK_OK(fcntl(fd, F_SETFL, O_NONBLOCK));
    while (write(fd, bytes, sizeof bytes) > 0)
        continue;
    CHECK_OK(fcntl(fd, F_SETFL, 0));
}

static void crowd_a_listener(void)
{
    struct sockaddr *address = (struct sockaddr *)&never.crowded_at;
    never.crowded = socket(AF_UNIX, SOCK_STREAM, 0);
    never.queued = socket(AF_UNIX, SOCK_STREAM, 0);
    address->sa_family = AF_UNIX;
    never.crowded_size = sizeof never.crowded_at;
    CHECK_OK(bind(never.crowded, address, sizeof(sa_family_t)));
    CHECK_OK(getsockname(never.crowded, address, &never.crowded_size));
    CHECK_OK(listen(never.crowded, 0));
    CHECK_OK(connect(never.queued, address, never.crowded_size));
}

static void set_up(void)
{
    never.chan = chan_of(0);
    CHECK_OK(weft_mutex_create(&never.held));
    CHECK_OK(weft_mutex_lock(never.held));
    CHECK_OK(weft_mutex_create(&never.free));
    CHECK_OK(weft_cond_create(&never.cond));
    CHECK_OK(weft_semaphore_create(&never.semaphore, 0));
    CHECK_OK(weft_waitgroup_create(&never.group));
    CHECK_OK(weft_waitgroup_add(never.group, 1));
    never.endless = SPAWN(wait_for_ever, NULL);
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, never.sockets));
    CHECK_OK(pipe(never.full_pipe));
    CHECK_OK(pipe(never.empty_pipe));
    fill(never.sockets[0]);
    fill(never.full_pipe[1]);
    never.listener = weft_listen(NULL, &(uint16_t){0});
    never.epoll = epoll_create1(0);
    never.event = eventfd(0, 0);
    never.file = memfd_create("file", 0);
    CHECK_OK(ftruncate(never.file, 1));
    crowd_a_listener();
}

static void tear_down(void)
{
    cancel_and_join(never.endless);
    weft_chan_destroy(never.chan);
    CHECK_OK(weft_mutex_unlock(never.held));
    weft_mutex_destroy(never.held);
    weft_mutex_destroy(never.free);
    weft_cond_destroy(never.cond);
    weft_semaphore_destroy(never.semaphore);
    weft_waitgroup_destroy(never.group);
    int fds[] = {never.sockets[0],    never.sockets[1],    never.full_pipe[0], never.full_pipe[1],
                 never.empty_pipe[0], never.empty_pipe[1], never.listener,     never.crowded,
                 never.queued,        never.epoll,         never.event,        never.file};
    for (size_t i = 0; i < WEFT__LENGTH(fds); i++)
        CHECK_OK(close(fds[i]));
}

static long from_libc(long result)
{
    return result == -1 ? -errno : result;
}

static long wait_on_cond(void)
{
    CHECK_OK(weft_mutex_lock(never.free));
    int result = weft_cond_wait(never.cond, never.free);
    CHECK_OK(weft_mutex_unlock(never.free));
    return result;
}

static long connect_to_crowded(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    long result = from_libc(connect(fd, (struct sockaddr *)&never.crowded_at, never.crowded_size));
    close(fd);
    return result;
}

#define VECTOR (&(struct iovec){bytes, 1})
#define HEADER                             \
    {                                      \
        .msg_iov = VECTOR, .msg_iovlen = 1 \
    }
#define SOCKET never.sockets[0]

// clang-format off
#define WAITS(X)                                                                          \
    X(park, (intptr_t)wait_for_ever(NULL))                                                \
    X(weft_sleep, weft_sleep_until(IN_AN_HOUR))                                           \
    X(io_wait, weft_io_wait(SOCKET, WEFT_READ, WEFT_NEVER))                               \
    X(chan_send, weft_chan_send(never.chan, NULL))                                        \
    X(chan_recv, weft_chan_recv_until(never.chan, NULL, IN_AN_HOUR))                      \
    X(weft_select, weft_select(&(weft_case){.chan = never.chan}, 1, WEFT_NEVER))          \
    X(mutex, weft_mutex_lock(never.held))                                                 \
    X(cond, wait_on_cond())                                                               \
    X(semaphore, weft_semaphore_acquire(never.semaphore))                                 \
    X(waitgroup, weft_waitgroup_wait(never.group))                                        \
    X(join, weft_join(never.endless, NULL))                                               \
    X(sleep, sleep(3600) > 0 ? -errno : 0)                                                \
    X(usleep, from_libc(usleep(3600000000)))                                              \
    X(nanosleep, from_libc(nanosleep(&(struct timespec){3600, 0}, NULL)))                 \
    X(clock_nanosleep, -clock_nanosleep(CLOCK_BOOTTIME, 0, &(struct timespec){3600, 0}, NULL)) \
    X(read, from_libc(read(SOCKET, bytes, 1)))                                            \
    X(read_pipe, from_libc(read(never.empty_pipe[0], bytes, 1)))                          \
    X(readv, from_libc(readv(SOCKET, VECTOR, 1)))                                         \
    X(recv, from_libc(recv(SOCKET, bytes, 2, MSG_WAITALL)))                               \
    X(recvmsg, from_libc(recvmsg(SOCKET, &(struct msghdr)HEADER, 0)))                     \
    X(recvmmsg, from_libc(recvmmsg(SOCKET, &(struct mmsghdr){HEADER, 0}, 1, 0, NULL)))    \
    X(eventfd_read, from_libc(eventfd_read(never.event, &(eventfd_t){0})))                \
    X(write, from_libc(write(SOCKET, bytes, 1)))                                          \
    X(write_pipe, from_libc(write(never.full_pipe[1], bytes, 1)))                         \
    X(writev, from_libc(writev(SOCKET, VECTOR, 1)))                                       \
    X(send, from_libc(send(SOCKET, bytes, 1, 0)))                                         \
    X(sendmsg, from_libc(sendmsg(SOCKET, &(struct msghdr)HEADER, 0)))                     \
    X(sendmmsg, from_libc(sendmmsg(SOCKET, &(struct mmsghdr){HEADER, 0}, 1, 0)))          \
    X(sendfile, from_libc(sendfile(SOCKET, never.file, &(off_t){0}, 1)))                  \
    X(accept, from_libc(accept(never.listener, NULL, NULL)))                              \
    X(connect, connect_to_crowded())                                                      \
    X(poll, from_libc(poll(&(struct pollfd){SOCKET, POLLIN, 0}, 1, -1)))                  \
    X(ppoll, from_libc(ppoll(NULL, 0, NULL, NULL)))                                       \
    X(select, from_libc(select(0, NULL, NULL, NULL, NULL)))                               \
    X(pselect, from_libc(pselect(0, NULL, NULL, NULL, NULL, NULL)))                       \
    X(epoll_wait, from_libc(epoll_wait(never.epoll, &(struct epoll_event){0}, 1, -1)))

#define AS_FUNCTION(name, call) static long in_##name(void) { return call; }
#define AS_ROW(name, call) {#name, in_##name},
// clang-format on

WAITS(AS_FUNCTION)

static struct wait {
    const char *name;
    long (*call)(void);
} waits[] = {WAITS(AS_ROW)};

TASK(wait_twice)
{
    const struct wait *wait = arg;
    CHECK_EQ(wait->call(), -ECANCELED);
    CHECK(weft_cancelled());
    return boxed(wait->call());
}

static void cancel_every_wait(weft_task_options options)
{
    set_up();
    for (size_t i = 0; i < WEFT__LENGTH(waits); i++) {
        test_note("cancelling %s", waits[i].name);
        weft_task *task = parked(spawn_checked(wait_twice, &waits[i], &options));
        joined(spawn_checked(give_back, NULL, &options)); /* takes a shared stack away */
        cancel_and_join(task);
        cancel_and_join(spawn_checked(wait_twice, &waits[i], &options));
    }
    tear_down();
}

TEST_ON(1, cancel_ends_every_wait_and_the_next)
{
    cancel_every_wait((weft_task_options){0});
}

TEST_ON(1, cancel_ends_every_wait_on_a_shared_stack)
{
    cancel_every_wait((weft_task_options){.shared_stack = true});
}

TEST_ON(2, cancel_ends_every_wait_on_another_worker)
{
    cancel_every_wait((weft_task_options){.pinned = true, .worker = 1});
}

TASK(write_too_much)
{
    static char plenty[8 << 20];
    return boxed(from_libc(write((int)(intptr_t)arg, plenty, sizeof plenty)));
}

TASK(receive_two_bytes)
{
    return boxed(from_libc(recv((int)(intptr_t)arg, bytes, 2, MSG_WAITALL)));
}

TEST_ON(1, a_cancelled_transfer_returns_what_it_has_moved)
{
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    weft_task *task = parked(SPAWN(write_too_much, boxed(ends[0])));
    weft_cancel(task);
    intptr_t written = joined(task);
    CHECK_GT(written, 0);
    for (ssize_t got; (got = recv(ends[1], bytes, sizeof bytes, MSG_DONTWAIT)) > 0;)
        written -= got;
    CHECK_EQ(written, 0);

    CHECK_EQ(write(ends[0], "x", 1), 1);
    task = parked(SPAWN(receive_two_bytes, boxed(ends[1])));
    weft_cancel(task);
    CHECK_EQ(joined(task), 1);
    close(ends[0]);
    close(ends[1]);
}

TASK(work_while_cancelled)
{
    CHECK(weft_cancelled());
    CHECK_EQ(weft_maybe_yield(), -ECANCELED);
    CHECK_OK(weft_chan_send(arg, boxed(6)));
    return receive_from(arg);
}

TEST_ON(1, a_cancelled_task_still_starts_and_does_what_needs_no_wait)
{
    weft_chan *chan = chan_of(1);
    weft_task *task = SPAWN(work_while_cancelled, chan);
    weft_cancel(task);
    weft_detach(task);
    task = SPAWN(work_while_cancelled, chan);
    weft_cancel(task);
    weft_cancel(task);
    CHECK_EQ(joined(task), 6);
    weft_chan_destroy(chan);
}

TASK(receive_shielded)
{
    CHECK(!weft_shield(true));
    CHECK_PTR_EQ(receive_from(arg), boxed(2));
    CHECK(weft_cancelled());
    CHECK_OK(weft_sleep(1));
    CHECK(weft_shield(false));
    return receive_from(arg);
}

TEST_ON(1, a_shield_puts_cancellation_off)
{
    weft_chan *chan = chan_of(0);
    weft_task *task = parked(SPAWN(receive_shielded, chan));
    weft_cancel(task);
    parked(task);
    CHECK_OK(weft_chan_try_send(chan, boxed(2)));
    CHECK_EQ(joined(task), -ECANCELED);
    weft_chan_destroy(chan);
}

TEST_ON(2, a_cancel_that_races_a_send_loses_no_value)
{
    weft_chan *chan = chan_of(0);
    for (size_t i = 0; i < scaled(3000, 100); i++) {
        weft_task *task = SPAWN(receive_from, chan, .pinned = true, .worker = 1);
        if (i % 2)
            parked(task);
        if (i % 4 < 2)
            weft_cancel(task);
        bool sent = weft_chan_try_send(chan, boxed(1)) == 0;
        weft_cancel(task);
        CHECK_EQ(joined(task), sent ? 1 : -ECANCELED);
    }
    weft_chan_destroy(chan);
}
