// Making connections.
#include "given_parity_case.h"

#include <pthread.h>

static const int domains[] = {AF_INET, AF_UNIX};

static void peer_connects(int listener)
{
    peer_writes_abc(parity_client_of(listener));
}

static void peer_accepts(int listener)
{
    parity_keep(accept(listener, NULL, NULL));
}

PARITY(accept_waits)
{
    for (size_t i = 0; i < 2; i++) {
        int listener = parity_listener(domains[i], 4);
        struct sockaddr_storage address;
        socklen_t size = sizeof address;
        meanwhile(peer_connects, listener);
        errno = EDOM;
        int fd = parity_keep(accept4(listener, (struct sockaddr *)&address, &size, SOCK_CLOEXEC));
        CHECK_EQ(errno, EDOM);
        CHECK_EQ(address.ss_family, domains[i]);
        CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
        CHECK_EQ((fcntl(fd, F_GETFL) | fcntl(listener, F_GETFL)) & O_NONBLOCK, 0);
        CHECK_EQ(read(fd, (char[8]){0}, 8), 3);
        join_peers();
    }
}

PARITY_OVER(accept_fails_as_the_kernel_does, OVER_TCP | OVER_UDP | OVER_PIPE)
{
    CHECK_ERRNO(accept(near, NULL, NULL), kind == OVER_TCP   ? EINVAL
                                          : kind == OVER_UDP ? EOPNOTSUPP
                                                             : ENOTSOCK);
    CHECK_ERRNO(accept(900, NULL, NULL), EBADF);
    int listener = parity_listener(AF_INET, 1);
    CHECK_ERRNO(accept4(listener, NULL, NULL, 1), EINVAL);
    parity_set_nonblocking(listener, true);
    CHECK_ERRNO(accept(listener, NULL, NULL), EAGAIN);
}

PARITY(a_connection_inherits_its_listeners_timeout)
{
    int listener = parity_listener(AF_INET, 1);
    parity_set_timeout(listener, SO_RCVTIMEO, TIMEOUT_MS);
    TAKES(TIMEOUT_AT_LEAST_MS, CHECK_ERRNO(accept(listener, NULL, NULL), EAGAIN));
    parity_client_of(listener);
    int fd = parity_keep(accept(listener, NULL, NULL));
    TAKES(TIMEOUT_AT_LEAST_MS, CHECK_ERRNO(read(fd, (char[1]){0}, 1), EAGAIN));
}

static void peer_stops_listening(int listener)
{
    CHECK_OK(shutdown(listener, SHUT_RDWR));
}

PARITY(shutdown_ends_an_accept)
{
    for (size_t i = 0; i < 2; i++) {
        int listener = parity_listener(domains[i], 1);
        meanwhile(peer_stops_listening, listener);
        CHECK_ERRNO(accept(listener, NULL, NULL), EINVAL);
        join_peers();
    }
}

// ---- A listener with rivals. Each acceptor takes connections until one says "stop". ----

enum {
    CONNECTIONS = 40
};

static void serve_until_told(int listener)
{
    for (char order = 'g'; order == 'g';) {
        int fd = accept(listener, NULL, NULL);
        CHECK_EQ(read(fd, &order, 1), 1);
        CHECK_EQ(write(fd, &order, 1), 1);
        CHECK_OK(close(fd));
    }
}

static void *serve_on_a_thread(void *listener)
{
    serve_until_told(*(int *)listener);
    return NULL;
}

static void call_on(int listener, int acceptors)
{
    for (int i = 0; i < CONNECTIONS + acceptors; i++) {
        int fd = parity_client_of(listener);
        char order = i < CONNECTIONS ? 'g' : 's', answer;
        CHECK_EQ(write(fd, &order, 1), 1);
        CHECK_EQ(read(fd, &answer, 1), 1);
        CHECK_EQ(answer, order);
    }
    join_peers();
    CHECK_EQ(fcntl(listener, F_GETFL) & O_NONBLOCK, 0);
}

PARITY(a_listener_shared_with_a_plain_thread)
{
    int listener = parity_listener(AF_INET, 8);
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, serve_on_a_thread, &listener));
    meanwhile(serve_until_told, listener);
    meanwhile(serve_until_told, listener);
    call_on(listener, 3);
    CHECK_OK(pthread_join(thread, NULL));
}

PARITY(a_listener_shared_with_a_forked_process)
{
    int listener = parity_listener(AF_INET, 8);
    pid_t child = fork();
    if (child == 0) {
        serve_until_told(listener);
        parity_end_child();
    }
    meanwhile(serve_until_told, listener);
    call_on(listener, 2);
    CHECK_EQ(parity_reap(child), 0);
}

// ---- connect ----

PARITY(connect_to_a_closed_port_and_again)
{
    int closed = parity_bound(AF_INET, SOCK_STREAM), fd = parity_bound(AF_INET, SOCK_STREAM);
    CHECK_ERRNO(parity_connect(fd, closed), ECONNREFUSED);
    CHECK_OK(listen(closed, 1));
    errno = EDOM;
    CHECK_OK(parity_connect(fd, closed));
    CHECK_EQ(errno, EDOM);
    CHECK_ERRNO(parity_connect(fd, closed), EISCONN);
    CHECK_EQ(fcntl(fd, F_GETFL) & O_NONBLOCK, 0);
    CHECK_ERRNO(parity_connect(900, closed), EBADF);
    CHECK_ERRNO(parity_connect(parity_file(), closed), ENOTSOCK);
}

PARITY(connect_on_a_socket_that_no_hook_made)
{
    int listener = parity_listener(AF_INET, 1);
    int fd = parity_keep((int)syscall(SYS_socket, AF_INET, SOCK_STREAM, 0));
    CHECK_OK(parity_connect(fd, listener));
    parity_check_read_waits(fd, parity_keep(accept(listener, NULL, NULL)));
}

PARITY(connect_to_a_full_backlog)
{
    for (size_t i = 0; i < 2; i++) {
        int listener = parity_listener(domains[i], 0), fd = parity_bound(domains[i], SOCK_STREAM);
        parity_client_of(listener);
        CHECK_EQ(poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1), 1);
        parity_set_timeout(fd, SO_SNDTIMEO, TIMEOUT_MS);
        bool tcp = domains[i] == AF_INET;
        TAKES(TIMEOUT_AT_LEAST_MS,
              CHECK_ERRNO(parity_connect(fd, listener), tcp ? EINPROGRESS : EAGAIN));
        parity_set_nonblocking(fd, true);
        CHECK_ERRNO(parity_connect(fd, listener), tcp ? EALREADY : EAGAIN);
        if (tcp)
            continue;
        parity_set_nonblocking(fd, false);
        parity_set_timeout(fd, SO_SNDTIMEO, 0);
        meanwhile(peer_accepts, listener);
        CHECK_OK(parity_connect(fd, listener));
    }
}

PARITY(fast_open_connects_and_sends)
{
    int listener = parity_listener(AF_INET, 1), fd = parity_bound(AF_INET, SOCK_STREAM);
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    CHECK_OK(getsockname(listener, (struct sockaddr *)&address, &size));
    ssize_t sent = sendto(fd, "abc", 3, MSG_FASTOPEN, (struct sockaddr *)&address, size);
    observe(sent);
    CHECK(sent == 3 || errno == EOPNOTSUPP);
}
