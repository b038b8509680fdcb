/* One echo service written three ways, then two experiments with epoll itself. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/io.h>
#include <weft/sleep.h>
#include <weft/thread.h>

enum {
    CONNECTIONS = 200,
    ROUNDS = 50,
    NAPS = 100
};

static int clients[CONNECTIONS], servers[CONNECTIONS];

static void require(bool success, const char *what)
{
    if (!success) {
        fprintf(stderr, "demo: cannot %s\n", what);
        exit(1);
    }
}

/* Echoes until a read would block (true) or the client has gone (false). A client sends one byte
 * and waits for it, so a write always has room. */
static bool echo_what_is_there(int fd)
{
    char byte;
    ssize_t size;
    while ((size = read(fd, &byte, 1)) > 0)
        require(write(fd, &byte, 1) == 1, "echo");
    return size < 0 && errno == EAGAIN;
}

/* Blocking code: the kernel does the waiting, and each connection needs a thread. */
static void serve_blocking(void *fd)
{
    echo_what_is_there(*(int *)fd);
}

/* Callbacks: the function returns in order to wait, so its state has to live elsewhere. */
static void on_readable(void *fd, int result)
{
    if (result == 0 && echo_what_is_there(*(int *)fd))
        require(weft_io_add(*(int *)fd, WEFT_READ | WEFT_DRAINED, on_readable, fd) == 0, "add");
}

static void serve_with_callbacks(void *fd)
{
    on_readable(fd, 0);
}

/* Fibers: a loop again, and its state stays on the stack. */
static void serve_on_a_fiber(void *fd)
{
    while (echo_what_is_there(*(int *)fd))
        require(weft_io_wait(*(int *)fd, WEFT_READ | WEFT_DRAINED, WEFT_NEVER) == 0, "wait");
}

/* Returns the microseconds for each echo. */
static double be_the_clients(void)
{
    weft_time began = weft_now();
    char byte = 'x';
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CONNECTIONS; i++)
            require(write(clients[i], &byte, 1) == 1, "send");
        for (int i = 0; i < CONNECTIONS; i++)
            require(read(clients[i], &byte, 1) == 1, "receive");
    }
    return (double)(weft_now() - began) / WEFT_MICROSECOND / (ROUNDS * CONNECTIONS);
}

static void measure(const char *style, weft_fn serve)
{
    static weft_thread *threads[CONNECTIONS];
    bool blocking = serve == serve_blocking;
    weft_scheduler *scheduler;
    weft_scheduler_options options = {.workers = 1};
    require(weft_scheduler_create(&scheduler, &options) == 0, "make a scheduler");
    for (int i = 0; i < CONNECTIONS; i++) {
        int ends[2];
        require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "open 400 sockets (ulimit -n)");
        clients[i] = ends[0];
        servers[i] = ends[1];
        fcntl(servers[i], F_SETFL, blocking ? 0 : O_NONBLOCK);
        int error = blocking ? weft_thread_create(&threads[i], serve, &servers[i], NULL)
                             : weft_scheduler_submit(scheduler, 0, serve, &servers[i]);
        require(error == 0, "start a server");
    }
    printf("  %-10s %3d server thread%s %5.1f us an echo\n", style, blocking ? CONNECTIONS : 1,
           blocking ? "s" : " ", be_the_clients());

    for (int i = 0; i < CONNECTIONS; i++)
        close(clients[i]);
    weft_scheduler_destroy(scheduler);
    for (int i = 0; i < CONNECTIONS; i++) {
        if (blocking)
            weft_thread_join(threads[i]);
        weft_io_forget(servers[i]);
        close(servers[i]);
    }
}

static void count_reports(const char *style, uint32_t flag)
{
    int ends[2], epoll = epoll_create1(0), reports = 0;
    struct epoll_event event = {.events = EPOLLIN | flag};
    require(pipe(ends) == 0 && epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0 &&
                write(ends[1], "x", 1) == 1,
            "watch a pipe");
    for (int look = 0; look < 5; look++)
        reports += epoll_wait(epoll, &event, 1, 0);
    printf("  %-10s reported by %d of 5 calls of epoll_wait\n", style, reports);
    close(ends[0]);
    close(ends[1]);
    close(epoll);
}

static void compare_naps(void *unused)
{
    (void)unused;
    int epoll = epoll_create1(0);
    struct epoll_event event;
    weft_time began = weft_now();
    for (int i = 0; i < NAPS; i++)
        epoll_wait(epoll, &event, 1, 1);
    weft_time middle = weft_now();
    for (int i = 0; i < NAPS; i++)
        weft_sleep(100 * WEFT_MICROSECOND);
    double divisor = NAPS * WEFT_MICROSECOND;
    printf("  %-10s %5.0f us\n  %-10s %5.0f us\n", "timeout", (double)(middle - began) / divisor,
           "timerfd", (double)(weft_now() - middle) / divisor);
    close(epoll);
}

int main(void)
{
    printf("An echo service with %d connections:\n", CONNECTIONS);
    measure("blocking", serve_blocking);
    measure("callbacks", serve_with_callbacks);
    measure("fibers", serve_on_a_fiber);

    puts("One byte that nobody reads:");
    count_reports("level", 0);
    count_reports("edge", EPOLLET);

    puts("A sleep of 100 us, by epoll's own timeout (rounded up) and by your driver:");
    weft_scheduler *scheduler;
    weft_scheduler_options options = {.workers = 1};
    require(weft_scheduler_create(&scheduler, &options) == 0 &&
                weft_scheduler_submit(scheduler, 0, compare_naps, NULL) == 0,
            "start a task");
    weft_scheduler_destroy(scheduler);
    return 0;
}
