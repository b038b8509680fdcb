#include "task_serving.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/state.h"

int listener;
uint16_t port;
atomic_int served;
struct accepts accepts;
bool refuse_a_task, new_tasks_run_first;

static weft_token watcher; /* of wait_for_failures */
static bool closes_are_watched;

/* ---- The linker sends some of the server's calls here. ---- */

static void check_pace(int error)
{
    static int last_error;
    static weft_time last_time;
    weft_time now = weft_now();
    bool pause_was_due = last_error && last_error != ECONNABORTED && last_error != EINVAL;
    if (error && pause_was_due && now - last_time < WEFT_MILLISECOND)
        FAIL("accept failed (%s), and again within a millisecond: the server did not pause",
             strerror(last_error));
    last_error = error;
    last_time = now;
}

/* Every allocation fails until the last of these calls, which shuts the listener down. */
static int starve(void)
{
    fault_clear();
    if (--accepts.starved > 0)
        fault_alloc(FAULT_EVERY);
    else
        CHECK_OK(shutdown(listener, SHUT_RDWR));
    return ENOMEM;
}

static int error_to_inject(void)
{
    if (accepts.starved)
        return starve();
    return accepts.script && *accepts.script ? *accepts.script++ : accepts.error;
}

static void after_accepting(void)
{
    if (accepts.then_cancel) {
        weft_task *server;
        CHECK_OK(weft_self(&server));
        weft_cancel(server);
        weft_detach(server);
    }
    if (accepts.then_fail_alloc_at)
        fault_alloc(accepts.then_fail_alloc_at);
    accepts.then_cancel = false;
    accepts.then_fail_alloc_at = 0;
}

int __real_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags);
int __real_close(int fd);
int __real_weft_sleep_until(weft_time deadline);
int __real_weft_go(weft_fn fn, void *arg);
int __real_weft_spawn(weft_task **out, weft_task_fn fn, void *arg,
                      const weft_task_options *options);

int __wrap_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags)
{
    if (!accepts.watched)
        return __real_accept4(fd, address, size, flags);
    int error = error_to_inject();
    int result = error ? -1 : __real_accept4(fd, address, size, flags);
    if (result < 0 && !error)
        error = errno;
    if (accepts.paced)
        check_pace(error);
    if (result >= 0) {
        after_accepting();
        return result;
    }
    if (++accepts.failures > 100000)
        FAIL("accept has failed 100,000 times: the server is spinning");
    weft_wake(watcher, 0);
    errno = error;
    return -1;
}

int __wrap_accept(int fd, struct sockaddr *address, socklen_t *size)
{
    return __wrap_accept4(fd, address, size, 0);
}

/* The hooked sleeps come here. */
int __wrap_weft_sleep_until(weft_time deadline)
{
    return __real_weft_sleep_until(accepts.hurried ? 0 : deadline);
}

int __wrap_close(int fd)
{
    int result = __real_close(fd);
    if (closes_are_watched && fd >= 0 && result < 0 && errno == EBADF)
        FAIL("descriptor %d was closed twice", fd);
    return result;
}

static int refuse(void)
{
    refuse_a_task = false;
    return -ENOMEM;
}

static int after_starting(int result)
{
    if (new_tasks_run_first)
        let_tasks_run();
    return result;
}

int __wrap_weft_go(weft_fn fn, void *arg)
{
    return refuse_a_task ? refuse() : after_starting(__real_weft_go(fn, arg));
}

int __wrap_weft_spawn(weft_task **out, weft_task_fn fn, void *arg, const weft_task_options *options)
{
    return refuse_a_task ? refuse() : after_starting(__real_weft_spawn(out, fn, arg, options));
}

void wait_for_failures(pending_call *server, int count)
{
    accepts.failures = 0;
    for (;;) {
        CHECK(is_waiting(server));
        if (accepts.failures >= count)
            return;
        watcher = weft_park_prepare();
        CHECK_OK(weft_park("the server's next accept"));
    }
}

/* ---- A small keep-alive HTTP server, whose answer is the path that was asked for. ---- */

#define REQUEST "GET /%04d HTTP/1.1\r\nHost: test\r\n\r\n"
#define RESPONSE "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n"

static bool read_request(int fd, char *request, size_t room)
{
    for (size_t size = 0; size < 4 || memcmp(request + size - 4, "\r\n\r\n", 4) != 0; size++) {
        CHECK_LT(size, room);
        if (read(fd, request + size, 1) != 1)
            return false;
    }
    return true;
}

void answer_requests(int fd, void *arg)
{
    CHECK_PTR_EQ(arg, &served);
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    if (weft__stack_is_shared())
        FAIL("a connection's task is on a shared stack, and must have one of its own");
    served++;
    char request[64], response[64];
    while (read_request(fd, request, sizeof request)) {
        int size = snprintf(response, sizeof response, RESPONSE "%.4s", request + strlen("GET /"));
        CHECK_EQ(send(fd, response, size, MSG_NOSIGNAL), size);
    }
}

void open_listener(void)
{
    closes_are_watched = true;
    port = 0;
    listener = weft_listen(NULL, &port);
    CHECK_GE(listener, 0);
}

int serve(int64_t shielded)
{
    weft_shield(shielded);
    int result = weft_serve(listener, answer_requests, &served);
    if (weft_shield(false) != shielded)
        FAIL("weft_serve did not leave the shield as it found it");
    weft_wake(watcher, 0);
    return result;
}

void stop(pending_call *server)
{
    CHECK_OK(shutdown(listener, SHUT_RDWR));
    CHECK_OK(finish_call(server));
    CHECK_OK(close(listener));
}

/* ---- Its clients. ---- */

int connect_client(void)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(connect(fd, (struct sockaddr *)&address, sizeof address));
    return fd;
}

bool ask(int fd, int page)
{
    char text[64], expected[64];
    int size = snprintf(text, sizeof text, REQUEST, page);
    send(fd, text, size, MSG_NOSIGNAL);
    size = snprintf(expected, sizeof expected, RESPONSE "%04d", page);
    if (recv(fd, text, size, MSG_WAITALL) != size)
        return false;
    CHECK_MEM_EQ(text, expected, size);
    return true;
}

void hang_up(int fd)
{
    char byte;
    CHECK_OK(shutdown(fd, SHUT_WR));
    CHECK_EQ(read(fd, &byte, 1), 0);
    CHECK_OK(close(fd));
}

int browse(int64_t first_page)
{
    int fd = connect_client();
    for (int i = 0; i < 5; i++)
        CHECK(ask(fd, (int)first_page + i));
    hang_up(fd);
    return 0;
}
