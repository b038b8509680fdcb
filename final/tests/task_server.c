/* Task 7.4: the whole library, end to end. Server and clients are plain blocking code. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "task_calls.h"

static int listener;
static uint16_t port;
static atomic_int served;

/* ---- The linker sends some of the server's calls here, so that a test can make them fail. ---- */

static struct {
    bool watched;
    int error;                   /* to fail with once; EMFILE lasts until the test clears it */
    int failures;                /* injected or real */
    unsigned then_fail_alloc_at; /* for fault_alloc, after the next success */
    bool paced;                  /* the same error may not come twice within a millisecond */
    int starved;                 /* how many more calls find that there is no memory at all */
} accepts;

static void check_pace(int error)
{
    static int last_error;
    static weft_time last_time;
    weft_time now = weft_now();
    if (error && error == last_error && now - last_time < WEFT_MILLISECOND)
        FAIL("accept failed twice within a millisecond (%s): the server did not pause",
             strerror(error));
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

int __real_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags);

int __wrap_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags)
{
    if (!accepts.watched)
        return __real_accept4(fd, address, size, flags);
    int error = errno = accepts.starved ? starve() : accepts.error;
    if (error != EMFILE)
        accepts.error = 0;
    int result = error ? -1 : __real_accept4(fd, address, size, flags);
    if (accepts.paced)
        check_pace(result < 0 ? errno : 0);
    if (result < 0 && ++accepts.failures > 100000)
        FAIL("accept has failed 100,000 times: the server is spinning");
    if (result >= 0 && accepts.then_fail_alloc_at)
        fault_alloc(accepts.then_fail_alloc_at);
    accepts.then_fail_alloc_at = 0;
    return result;
}

int __wrap_accept(int fd, struct sockaddr *address, socklen_t *size)
{
    return __wrap_accept4(fd, address, size, 0);
}

static bool refuse_tasks;

int __real_weft_go(weft_fn fn, void *arg);
int __real_weft_spawn(weft_task **out, weft_task_fn fn, void *arg,
                      const weft_task_options *options);

int __wrap_weft_go(weft_fn fn, void *arg)
{
    return refuse_tasks ? -ENOMEM : __real_weft_go(fn, arg);
}

int __wrap_weft_spawn(weft_task **out, weft_task_fn fn, void *arg, const weft_task_options *options)
{
    return refuse_tasks ? -ENOMEM : __real_weft_spawn(out, fn, arg, options);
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

static void answer_requests(int fd, void *arg)
{
    CHECK_PTR_EQ(arg, &served);
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    served++;
    char request[64], response[64];
    while (read_request(fd, request, sizeof request)) {
        int size = snprintf(response, sizeof response, RESPONSE "%.4s", request + strlen("GET /"));
        CHECK_EQ(send(fd, response, size, MSG_NOSIGNAL), size);
    }
}

static void open_listener(void)
{
    port = 0;
    listener = weft_listen(NULL, &port);
    CHECK_GE(listener, 0);
}

static int serve(int64_t unused)
{
    (void)unused;
    return weft_serve(listener, answer_requests, &served);
}

static void stop(pending_call *server)
{
    CHECK_OK(shutdown(listener, SHUT_RDWR));
    CHECK_OK(finish_call(server));
    CHECK_OK(close(listener));
}

/* ---- Its clients. ---- */

static int connect_client(void)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(connect(fd, (struct sockaddr *)&address, sizeof address));
    return fd;
}

/* False if the server has closed the connection. */
static bool ask(int fd, int page)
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

/* Says that there are no more requests, and waits for the server to close its end. */
static void hang_up(int fd)
{
    char byte;
    CHECK_OK(shutdown(fd, SHUT_WR));
    CHECK_EQ(read(fd, &byte, 1), 0);
    CHECK_OK(close(fd));
}

static int browse(int64_t first_page)
{
    int fd = connect_client();
    for (int i = 0; i < 5; i++)
        CHECK(ask(fd, (int)first_page + i));
    hang_up(fd);
    return 0;
}

TASK_TEST(server_keeps_a_connection_alive, "7.4", 3,
          "Each connection is close-on-exec, and is closed when `serve` returns. The server may be "
          "on a shared stack, so its tasks cannot be given its local variables.")
{
    for (caller_kind where = A_TASK; where <= A_SHARED_STACK_TASK; where++) {
        open_listener();
        pending_call *server = start_waiting(where, serve, 0);
        FOR_EACH_KIND (kind)
            CHECK_OK(finish_call(start_call(kind, browse, 10)));
        stop(server);
    }
    CHECK_EQ(served, 2 * CALLER_KINDS);
}

static void serve_a_crowd(void *unused)
{
    (void)unused;
    int clients[100], count = (int)scaled(100, 12);
    served = 0;
    open_listener();
    for (int i = 0; i < count; i++)
        clients[i] = connect_client();
    pending_call *server = start_call(A_SHARED_STACK_TASK, serve, 0);
    test_note("the last client to connect is the first to ask");
    for (int i = count - 1; i >= 0; i--)
        CHECK(ask(clients[i], i));

    pending_call *browsers[100];
    for (int i = 0; i < count; i++)
        browsers[i] = start_call(A_TASK, browse, i);
    for (int i = 0; i < count; i++) {
        CHECK_OK(finish_call(browsers[i]));
        hang_up(clients[i]);
    }
    stop(server);
    CHECK_EQ(served, 2 * count);
}

GRADED_TEST(server_serves_many_clients_at_once, "7.4", 3,
            "Every connection needs a task, and its own copy of the descriptor's number: the loop "
            "accepts many more before the first of those tasks runs.")
{
    CHECK_OK(weft_run(1, serve_a_crowd, NULL));
    CHECK_OK(weft_run(3, serve_a_crowd, NULL));
}

TASK_TEST(server_stops_and_waits_for_its_connections, "7.4", 4,
          "Shutdown, close and cancellation each give accept a different errno. After any of them, "
          "wait for the open connections. What does cancellation do to that wait?")
{
    for (int way = 0; way < 3; way++) {
        test_note("stopping by %s", (const char *[]){"shutdown", "close", "cancellation"}[way]);
        open_listener();
        pending_call *server = start_waiting(A_TASK, serve, 0);
        int client = connect_client();
        CHECK(ask(client, 1));
        if (way == 2)
            cancel_call(server);
        else
            CHECK_OK(way == 0 ? shutdown(listener, SHUT_RDWR) : close(listener));
        CHECK_OK(weft_sleep(A_MOMENT));
        CHECK(ask(client, 2));
        CHECK(is_waiting(server));
        hang_up(client);
        CHECK_EQ(finish_call(server), way == 2 ? -ECANCELED : 0);
        if (way != 1)
            CHECK_OK(close(listener));
    }
}

static int serve_when_cancelled(int64_t unused)
{
    weft_task *self;
    CHECK_OK(weft_self(&self));
    weft_cancel(self);
    weft_detach(self);
    int result = serve(unused);
    CHECK(!weft_shield(false));
    return result;
}

TASK_TEST(server_notices_cancellation_when_busy, "7.4", 1,
          "With clients in the backlog accept never waits, so it never fails with ECANCELED. "
          "Afterwards, put the shield back as it was.")
{
    open_listener();
    for (int i = 0; i < 5; i++)
        CHECK_OK(close(connect_client()));
    CHECK_EQ(finish_call(start_call(A_TASK, serve_when_cancelled, 0)), -ECANCELED);
    CHECK_LE(served, 1);
    CHECK_OK(close(listener));
}

static void wait_for_failures(pending_call *server, int count)
{
    for (accepts.failures = 0; accepts.failures < count; weft_sleep(WEFT_MILLISECOND))
        CHECK(is_waiting(server));
}

TASK_TEST(server_survives_emfile_without_spinning, "7.4", 2,
          "With no descriptor to spare, the client stays in the backlog and accept fails again at "
          "once. Sleep for a millisecond or more between tries.")
{
    open_listener();
    int client = connect_client();
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    accepts.watched = accepts.paced = true;
    /* Valgrind only imitates the limit, and drops the connection. */
    if (under_valgrind())
        accepts.error = EMFILE;
    else
        CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){client, limit.rlim_max}));

    pending_call *server = start_call(A_TASK, serve, 0);
    wait_for_failures(server, 5);

    accepts.error = 0;
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
    CHECK(ask(client, 1));
    hang_up(client);
    stop(server);
}

TASK_TEST(server_does_not_spin_on_a_nonblocking_listener, "7.4", 1,
          "Here accept gives EAGAIN without having waited. Pause as for any other error.")
{
    open_listener();
    CHECK_OK(fcntl(listener, F_SETFL, O_NONBLOCK));
    accepts.watched = accepts.paced = true;
    pending_call *server = start_call(A_TASK, serve, 0);
    CHECK_OK(weft_sleep(15 * A_MOMENT));
    CHECK(is_waiting(server));
    CHECK_OK(browse(1));
    stop(server);
}

TASK_TEST(server_pauses_even_without_memory, "7.4", 1,
          "weft_sleep needs memory for its timer, and fails at once without it. What does your "
          "hooked usleep do then?")
{
    open_listener();
    accepts.watched = accepts.paced = true;
    accepts.starved = 6;
    CHECK_OK(serve(0));
    CHECK_EQ(accepts.starved, 0);
    CHECK_OK(close(listener));
}

static int turns_while_starved;

static void count_turns_while_starved(void *unused)
{
    (void)unused;
    for (; accepts.starved; weft_yield())
        turns_while_starved += accepts.failures > 0;
}

static void check_turns_while_starved(void *unused)
{
    (void)unused;
    open_listener();
    accepts.watched = true;
    accepts.starved = 6;
    CHECK_OK(weft_go(count_turns_while_starved, NULL));
    weft_yield(); /* it gets its stack while there is memory */
    CHECK_OK(serve(0));
    CHECK_GE(turns_while_starved, 3);
    CHECK_OK(close(listener));
}

/* They are the ones that can give memory back. */
TEST(server_without_memory_lets_other_tasks_run)
{
    run_on_one_worker(check_turns_while_starved);
}

TASK_TEST(server_outlives_passing_errors, "7.4", 2,
          "No error but the listener's end stops the server: not a timeout, and not a client that "
          "has gone. And accept goes on saying EMFILE after the listener has been shut down.")
{
    const int errors[] = {ECONNABORTED, EPROTO, ENFILE, ENOBUFS, ENOMEM};
    open_listener();
    struct timeval timeout = {.tv_usec = 1000};
    CHECK_OK(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
    accepts.watched = true;
    pending_call *server = start_call(A_TASK, serve, 0);
    wait_for_failures(server, 2);
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        test_note("accept fails once with %s", strerror(errors[i]));
        accepts.error = errors[i];
        while (accepts.error && is_waiting(server))
            CHECK_OK(weft_sleep(WEFT_MILLISECOND));
        CHECK(is_waiting(server));
    }
    CHECK_OK(browse(1));

    test_note("the listener is shut down while descriptors are short");
    accepts.error = EMFILE;
    wait_for_failures(server, 2);
    stop(server);
}

static int try_to_be_served(int64_t page)
{
    int fd = connect_client();
    ask(fd, (int)page);
    return close(fd);
}

TASK_TEST(server_drops_a_client_that_it_has_no_memory_for, "7.4", 2,
          "If malloc or weft_go fails after accept, undo all that you did for that client: its "
          "memory, its descriptor and its place in the count.")
{
    accepts.watched = true;
    for (unsigned nth = 1; nth <= 3; nth++) {
        test_note("allocation %u after accept fails", nth);
        open_listener();
        pending_call *server = start_waiting(A_TASK, serve, 0);
        accepts.then_fail_alloc_at = nth;
        pending_call *client = start_call(A_THREAD, try_to_be_served, 1);
        while (is_waiting(client))
            weft_sleep(WEFT_MILLISECOND);
        fault_clear();
        CHECK_OK(finish_call(client));
        CHECK_OK(browse(2));
        stop(server);
    }
    open_listener();
    pending_call *server = start_waiting(A_TASK, serve, 0);
    test_note("weft_go fails");
    refuse_tasks = true;
    int client = connect_client();
    CHECK(!ask(client, 1));
    CHECK_OK(close(client));
    refuse_tasks = false;
    stop(server);
}

TASK_TEST(server_refuses_what_it_cannot_serve, "7.4", 1,
          "Check before you accept: accept's EINVAL also means a listener that was shut down. See "
          "SO_ACCEPTCONN in socket(7), and weft_hooks_active.")
{
    open_listener();
    int client = connect_client();
    CHECK_EQ(weft_serve(listener, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_serve(client, answer_requests, NULL), -EINVAL);
    CHECK_EQ(weft_serve(-1, answer_requests, NULL), -EINVAL);
    CHECK_EQ(finish_call(start_call(A_THREAD, serve, 0)), -ENOTSUP);
    weft_hooks_enable(false);
    CHECK_EQ(serve(0), -ENOTSUP);
    weft_hooks_enable(true);
    CHECK_OK(close(client));
    CHECK_OK(close(listener));
}
