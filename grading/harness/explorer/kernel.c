// System calls. Descriptors are real, and a call that would block first waits for its turn.
#include "explorer.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

extern struct libc_function __start_explorer_libc[], __stop_explorer_libc[];

void *explorer_look_up(struct libc_function *function)
{
    int saved_errno = errno;
    function->address = dlsym(RTLD_NEXT, function->name);
    errno = saved_errno;
    return function->address;
}

// Once, and not in every schedule, where it might be on a fiber's small stack.
void explorer_look_up_all(void)
{
    for (struct libc_function *each = __start_explorer_libc; each < __stop_explorer_libc; each++)
        explorer_look_up(each);
}

long explorer_raw(long number, long a, long b, long c, long d, long e, long f)
{
    int saved_errno = errno;
    long result = REAL(syscall)(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved_errno;
    return result;
}

long kernel_to_libc(long result)
{
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

// ---- Waiting for descriptors --------------------------------------------------------------------

struct descriptor_wait {
    struct wait wait;
    struct pollfd *descriptors;
    size_t count;
};

static long look_at(struct pollfd *descriptors, size_t count)
{
    return RAW(SYS_ppoll, descriptors, count, &(struct timespec){0}, NULL, 8);
}

bool kernel_is_ready(int fd, short events)
{
    return look_at(&(struct pollfd){.fd = fd, .events = events}, 1) != 0;
}

static bool has_event(const struct wait *wait)
{
    const struct descriptor_wait *whole = (const struct descriptor_wait *)wait;
    return look_at(whole->descriptors, whole->count) != 0;
}

static long await(const char *what, struct pollfd *descriptors, size_t count, int64_t deadline)
{
    long ready;
    while (!(ready = look_at(descriptors, count)) && deadline > explorer_now) {
        struct descriptor_wait wait = {
            {.what = what, .deadline = deadline, .is_ready = has_event}, descriptors, count};
        explorer_wait(&wait.wait);
    }
    return ready;
}

static void await_if_blocking(long fd, short events, bool is_told_not_to_wait)
{
    if (!is_told_not_to_wait && fd >= 0 && !(RAW(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK))
        await("a blocking descriptor", &(struct pollfd){.fd = (int)fd, .events = events}, 1, NEVER);
}

static long await_epoll(const long arguments[], int64_t deadline)
{
    for (;;) {
        long count = RAW(SYS_epoll_pwait, arguments[0], arguments[1], arguments[2], 0, NULL, 8);
        if (count != 0 || deadline <= explorer_now)
            return count;
        await("an event in epoll", &(struct pollfd){(int)arguments[0], POLLIN, 0}, 1, deadline);
    }
}

static int64_t after_milliseconds(long argument)
{
    int milliseconds = (int)argument;
    return milliseconds < 0 ? NEVER : explorer_now + (int64_t)milliseconds * 1000000;
}

// NOLINTBEGIN(performance-no-int-to-ptr)

static long futex(const long arguments[])
{
    int *word = (int *)arguments[0], operation = (int)arguments[1] & FUTEX_CMD_MASK;
    const struct timespec *timeout = (const struct timespec *)arguments[3];
    if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET) {
        races_release((char *)word + 1); // apart from the clock of the word's own atomics
        bool has_mask = operation == FUTEX_WAKE_BITSET; // then the others wake spuriously
        return explorer_wake(word, has_mask ? MAX_THREADS : (int)arguments[2]);
    }
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        explorer_give_up();
    if (!clock_is_valid(timeout))
        return -EINVAL;
    if (*word != (int)arguments[2])
        return -EAGAIN;
    clockid_t clock = arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    int64_t deadline =
        operation == FUTEX_WAIT ? clock_after(timeout) : clock_deadline(clock, timeout);
    if (!explorer_wait(&(struct wait){.what = "a lock or a futex",
                                      .object = word,
                                      .deadline = deadline,
                                      .may_end_spuriously = true}))
        return -ETIMEDOUT;
    races_acquire((char *)word + 1);
    return 0;
}

// ---- The calls ----------------------------------------------------------------------------------

// What a thread did before it sent happens before what another does once it has received.
static const char through_the_kernel;

enum direction {
    SENDS = 1,
    RECEIVES = 2,
    POLLS = RECEIVES | 4 // and gives 0 if it has nothing
};

struct system_call {
    const char *name;
    unsigned direction;
    short waits_for;
    int flags_argument, no_wait_flag;
};

#define CALL(call, ...) [SYS_##call] = {.name = #call, __VA_ARGS__}

// Any other call goes straight to the kernel, with no step before it.
static const struct system_call system_calls[] = {
    CALL(read, RECEIVES, POLLIN),
    CALL(readv, RECEIVES, POLLIN),
    CALL(preadv2, RECEIVES, POLLIN, 5, RWF_NOWAIT),
    CALL(recvfrom, RECEIVES, POLLIN, 3, MSG_DONTWAIT),
    CALL(recvmsg, RECEIVES, POLLIN, 2, MSG_DONTWAIT),
    CALL(accept4, RECEIVES, POLLIN),
    CALL(write, SENDS, POLLOUT),
    CALL(writev, SENDS, POLLOUT),
    CALL(pwritev2, SENDS, POLLOUT, 5, RWF_NOWAIT),
    CALL(sendto, SENDS, POLLOUT, 3, MSG_DONTWAIT),
    CALL(sendmsg, SENDS, POLLOUT, 2, MSG_DONTWAIT),
    CALL(connect, SENDS),
    CALL(shutdown, SENDS),
    CALL(close, SENDS),
    CALL(dup3, SENDS | RECEIVES),
    CALL(dup, RECEIVES),
    CALL(socket, RECEIVES),
    CALL(socketpair, RECEIVES),
    CALL(pipe2, RECEIVES),
    CALL(fcntl, 0),
    CALL(epoll_ctl, SENDS),
    CALL(epoll_pwait, POLLS),
    CALL(epoll_pwait2, POLLS),
    CALL(ppoll, POLLS),
#ifdef SYS_poll
    CALL(epoll_wait, POLLS),
    CALL(poll, POLLS),
#endif
    CALL(timerfd_create, 0),
    CALL(timerfd_settime, SENDS),
    CALL(futex, 0),
};

static long perform(long number, const long a[])
{
    switch (number) {
    case SYS_futex:
        return futex(a);
#ifdef SYS_poll
    case SYS_poll:
        return await("an event in poll", (void *)a[0], (size_t)a[1], after_milliseconds(a[2]));
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return await_epoll(a, after_milliseconds(a[3]));
    case SYS_epoll_pwait2:
        return await_epoll(a, clock_after((void *)a[3]));
    case SYS_ppoll:
        return await("an event in poll", (void *)a[0], (size_t)a[1], clock_after((void *)a[2]));
    case SYS_timerfd_create:
        return alarm_create((clockid_t)a[0], (int)a[1]);
    case SYS_timerfd_settime:
        return alarm_set((int)a[0], (int)a[1], (void *)a[2], (void *)a[3]);
    case SYS_close:
        alarm_forget((int)a[0]);
        break;
    default:
        break;
    }
    return RAW(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static long system_call(place at, long number, const long a[])
{
    if (!explorer_self)
        return RAW(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (number == SYS_clock_gettime)
        return clock_read((clockid_t)a[0], (void *)a[1]);
    if (number == SYS_nanosleep)
        return clock_sleep(at, CLOCK_MONOTONIC, 0, (void *)a[0]);
    if (number == SYS_clock_nanosleep)
        return clock_sleep(at, (clockid_t)a[0], (int)a[1], (void *)a[2]);
    if (number == SYS_sched_yield)
        explorer_yield(at);
    bool is_listed = number >= 0 && (size_t)number < sizeof system_calls / sizeof *system_calls;
    const struct system_call *call = is_listed ? &system_calls[number] : NULL;
    // Printing must not change a schedule, or looking for a race would make it go away.
    if (!call || !call->name ||
        (number == SYS_write && (a[0] == STDOUT_FILENO || a[0] == STDERR_FILENO)))
        return RAW(number, a[0], a[1], a[2], a[3], a[4], a[5]);

    explorer_step(at);
    atomics_publish_stores();
    if (call->waits_for)
        await_if_blocking((int)a[0], call->waits_for, a[call->flags_argument] & call->no_wait_flag);
    if (call->direction & SENDS)
        races_release(&through_the_kernel);
    long result = perform(number, a);
    trace_event(at, "calls", call->name)->value = result;
    bool found_nothing = result < 0 || (result == 0 && call->direction == POLLS);
    if (call->direction & RECEIVES && !found_nothing)
        races_acquire(&through_the_kernel);
    if (call->direction && !found_nothing) {
        explorer_after_system_call();
        explorer_has_changed_something();
    }
    return result;
}

// NOLINTEND(performance-no-int-to-ptr)

STAND_IN(long, syscall, long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    return kernel_to_libc(system_call(CALLER, number, arguments));
}

// libc's function `name` is system call `number`. Arguments that it lacks are ignored.
#define AS_SYSTEM_CALL(name, number, ...)                                                 \
    STAND_IN(long, name, long a, long b, long c, long d, long e, long f)                  \
    {                                                                                     \
        (void)a, (void)b, (void)c, (void)d, (void)e, (void)f;                             \
        return kernel_to_libc(system_call(CALLER, SYS_##number, (long[6]){__VA_ARGS__})); \
    }
#define SAME(name) AS_SYSTEM_CALL(name, name, a, b, c, d, e, f)

SAME(read)
SAME(readv)
SAME(recvfrom)
SAME(recvmsg)
SAME(accept4)
SAME(write)
SAME(writev)
SAME(sendto)
SAME(sendmsg)
SAME(connect)
SAME(shutdown)
SAME(close)
SAME(dup)
SAME(dup3)
SAME(socket)
SAME(socketpair)
SAME(pipe2)
SAME(epoll_ctl)
SAME(timerfd_create)
SAME(timerfd_settime)
SAME(sched_yield)
AS_SYSTEM_CALL(recv, recvfrom, a, b, c, d)
AS_SYSTEM_CALL(send, sendto, a, b, c, d)
AS_SYSTEM_CALL(accept, accept4, a, b, c)
AS_SYSTEM_CALL(pipe, pipe2, a)
AS_SYSTEM_CALL(preadv2, preadv2, a, b, c, d, 0, e)
AS_SYSTEM_CALL(pwritev2, pwritev2, a, b, c, d, 0, e)
AS_SYSTEM_CALL(epoll_wait, epoll_pwait, a, b, c, d, 0, 8)
AS_SYSTEM_CALL(epoll_pwait, epoll_pwait, a, b, c, d, e, 8)
AS_SYSTEM_CALL(epoll_pwait2, epoll_pwait2, a, b, c, d, e, 8)
AS_SYSTEM_CALL(ppoll, ppoll, a, b, c, d, 8)
AS_SYSTEM_CALL(thrd_yield, sched_yield, 0)

STAND_IN(int, poll, struct pollfd *descriptors, nfds_t count, int milliseconds)
{
    struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    long arguments[6] = {(long)descriptors, (long)count, milliseconds < 0 ? 0 : (long)&timeout, 0,
                         8};
    return (int)kernel_to_libc(system_call(CALLER, SYS_ppoll, arguments));
}

STAND_IN(int, eventfd_read, int fd, eventfd_t *value)
{
    return __interceptor_read(fd, (long)value, sizeof *value, 0, 0, 0) < 0 ? -1 : 0;
}

STAND_IN(int, eventfd_write, int fd, eventfd_t value)
{
    return __interceptor_write(fd, (long)&value, sizeof value, 0, 0, 0) < 0 ? -1 : 0;
}
