#include "task_support.h"

#include <netinet/in.h>

struct two_ends ends;

static void (*only_body)(void);
static bool only_body_ended;

static void call_only_body(void *unused)
{
    (void)unused;
    only_body();
    only_body_ended = true;
}

void run_as_only_task(void (*body)(void))
{
    only_body = body;
    only_body_ended = false;
    CHECK_OK(weft_run(1, call_only_body, NULL));
    if (!only_body_ended)
        FAIL("weft_run returned before its task had ended");
}

void run_on_basic_driver(void (*body)(void))
{
    weft_scheduler_options options = {
        .workers = 1, .use_caller = true, .driver = &weft_basic_driver};
    weft_scheduler *scheduler;
    only_body = body;
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, call_only_body, NULL));
    weft_scheduler_destroy(scheduler);
}

static void make_side_call(void *arg)
{
    side_task *side = arg;
    side->waiter = weft__waiter_self();
    errno = UNTOUCHED;
    side->result = side->call();
    side->error = errno;
    side->done = true;
    weft_wake(side->joiner, 0);
}

void side_start(side_task *side, ssize_t (*call)(void))
{
    *side = (side_task){.call = call};
    CHECK_OK(weft_go(make_side_call, side));
    while (!side->waiter)
        weft_yield();
}

void side_check_parked(const char *file, int line, const side_task *side)
{
    weft_yield(); /* on a slow machine the sleep may be over before it parks */
    CHECK_OK(weft_sleep(2 * WEFT_MILLISECOND));
    if (side->done)
        harness_fail(file, line,
                     "the call should still be waiting, but it returned %zd (errno: %s)",
                     side->result, side->error == UNTOUCHED ? "unchanged" : strerror(side->error));
    if (!side->waiter->reason)
        harness_fail(file, line, "the call should be parked, but it keeps running and yielding");
}

ssize_t side_finish(side_task *side)
{
    if (!side->done) {
        side->joiner = weft_park_prepare();
        CHECK_OK(weft_park("the test waits for a hooked call to return"));
    }
    errno = side->error;
    return side->result;
}

ssize_t side_cancel(side_task *side)
{
    CHECK(!side->done);
    if (weft_wake((weft_token){side->waiter, side->waiter->ticket}, -ECANCELED))
        FAIL("the call should be parked in one long wait");
    return side_finish(side);
}

void ends_open_unix(int type)
{
    int fds[2];
    CHECK_OK(WEFT__SYSCALL(SYS_socketpair, AF_UNIX, type, 0, fds));
    ends = (struct two_ends){fds[0], fds[1]};
}

void ends_open_pipe(void)
{
    int fds[2];
    CHECK_OK(pipe(fds));
    ends = (struct two_ends){fds[0], fds[1]};
}

void ends_open_tcp(int flags)
{
    bound_socket listener = listen_anywhere(AF_INET, 1);
    ends.ours = socket(AF_INET, SOCK_STREAM | flags, 0);
    CHECK_GE(ends.ours, 0);
    kernel_connect(ends.ours, &listener);
    ends.peer = (int)WEFT__SYSCALL(SYS_accept4, listener.fd);
    CHECK_GE(ends.peer, 0);
    kernel_close(listener.fd);
}

void ends_close(void)
{
    kernel_close(ends.ours);
    kernel_close(ends.peer);
}

bound_socket bind_anywhere(int domain, int type)
{
    bound_socket bound = {.fd = (int)WEFT__SYSCALL(SYS_socket, domain, type),
                          .size = sizeof bound.room};
    CHECK_GE(bound.fd, 0);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr nameless = {.sa_family = AF_UNIX};
    if (domain == AF_INET)
        CHECK_OK(WEFT__SYSCALL(SYS_bind, bound.fd, &loopback, sizeof loopback));
    else
        CHECK_OK(WEFT__SYSCALL(SYS_bind, bound.fd, &nameless, sizeof nameless.sa_family));
    CHECK_OK(WEFT__SYSCALL(SYS_getsockname, bound.fd, &bound.room, &bound.size));
    return bound;
}

bound_socket listen_anywhere(int domain, int backlog)
{
    bound_socket listener = bind_anywhere(domain, SOCK_STREAM);
    CHECK_OK(WEFT__SYSCALL(SYS_listen, listener.fd, backlog));
    return listener;
}

void kernel_connect(int fd, const bound_socket *listener)
{
    long result = WEFT__SYSCALL(SYS_connect, fd, &listener->address, listener->size);
    if (result != -EINPROGRESS)
        CHECK_OK(result);
    WAIT_UNTIL(weft__poll_now(listener->fd, POLLIN));
}

void kernel_send(int fd, const char *text)
{
    CHECK_EQ(weft__sys_write(fd, text, strlen(text)), strlen(text));
}

void kernel_close(int fd)
{
    weft_io_forget(fd);
    CHECK_OK(weft__sys_close(fd));
}

static long status_flags(int fd)
{
    long flags = WEFT__SYSCALL(SYS_fcntl, fd, F_GETFL);
    CHECK_GE(flags, 0);
    return flags;
}

void kernel_set_nonblocking(int fd)
{
    CHECK_OK(WEFT__SYSCALL(SYS_fcntl, fd, F_SETFL, status_flags(fd) | O_NONBLOCK));
}

bool kernel_is_nonblocking(int fd)
{
    return status_flags(fd) & O_NONBLOCK;
}

void limit_waits(int fd, int option, weft_time limit)
{
    struct timeval timeout = {limit / WEFT_SECOND, limit % WEFT_SECOND / WEFT_MICROSECOND};
    CHECK_OK(setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout));
}
