/* http_server.c again, on event callbacks and non-blocking sockets. No task waits for a client, so
 * what the other keeps in local variables and its place in the code is kept here in a struct. It
 * needs http.h and service.h beside it.
 *
 *     cc -O2 http_callbacks.c -o http_callbacks $(pkg-config --cflags --libs weft) -lhttp_parser
 */
#define _GNU_SOURCE 1 /* for accept4 */

#include <fcntl.h>

#include "http.h"
#include "service.h"

typedef struct connection {
    client client;
    size_t sent; /* of the output */
    bool draining;
    http_session http;
} connection;

/* What a step asks for, if not WEFT_READ or WEFT_WRITE. */
enum {
    GO_ON = 0,
    HANG_UP = -1,
};

static int send_some(connection *self)
{
    const http_session *http = &self->http;
    ssize_t size = send(self->client.fd, http->output + self->sent, http->output_size - self->sent,
                        MSG_NOSIGNAL);
    if (size < 0)
        return errno == EAGAIN ? WEFT_WRITE : HANG_UP;
    self->sent += size;
    return GO_ON;
}

static int receive_some(connection *self)
{
    http_session *http = &self->http;
    bool may_wait = !service.stopping || http->in_request || self->draining;
    ssize_t size = recv(self->client.fd, http->input, sizeof http->input, 0);
    if (size <= 0)
        return size < 0 && errno == EAGAIN && may_wait ? WEFT_READ : HANG_UP;
    http_received(http, size);
    return GO_ON;
}

static int step(connection *self)
{
    http_session *http = &self->http;
    if (self->sent < http->output_size)
        return send_some(self);
    if (http->closing && !self->draining) {
        if (!http->must_drain)
            return HANG_UP;
        client_say_goodbye(&self->client);
        self->draining = true;
    }
    if (self->draining || http_needs_input(http))
        return receive_some(self);
    http_answer(http, service.stopping);
    self->sent = 0;
    if (http->progressed)
        client_renew(&self->client);
    return GO_ON;
}

static void hang_up(connection *self)
{
    client_leave(&self->client);
    close(self->client.fd);
    free(self);
}

/* Whatever ended the wait, the next call on the socket tells what to do. */
static void on_ready(void *arg, int result)
{
    (void)result;
    connection *self = arg;
    int next;
    while ((next = step(self)) == GO_ON)
        continue;
    if (next == HANG_UP || weft_io_add(self->client.fd, next | WEFT_DRAINED, on_ready, self) != 0)
        hang_up(self);
}

static void on_arrival(void *arg)
{
    on_ready(arg, 0);
}

/* Callbacks stay on the worker that added them, so connections are dealt out in turn. */
static int welcome(int fd)
{
    static unsigned turn;
    connection *self = calloc(1, sizeof *self);
    if (!self) {
        close(fd);
        return -ENOMEM;
    }
    http_begin(&self->http);
    client_enter(&self->client, fd);
    weft_scheduler *scheduler = weft_scheduler_current();
    int worker = turn++ % weft_scheduler_workers(scheduler);
    int error = weft_scheduler_submit(scheduler, worker, on_arrival, self);
    if (error)
        hang_up(self);
    return error;
}

static void on_listener_ready(void *arg, int result)
{
    (void)result;
    while (!service.stopping) {
        int fd = accept4(service.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        int error = fd < 0 ? -errno : welcome(fd);
        if (error == -EAGAIN &&
            weft_io_add(service.listener, WEFT_READ, on_listener_ready, arg) == 0)
            return;
        /* Out of descriptors or memory. No event will say when there are more. */
        if (error && error != -ECONNABORTED)
            weft_sleep(10 * WEFT_MILLISECOND);
    }
    service.accepted_last = true;
}

static void accept_clients(void *arg)
{
    service_check(fcntl(service.listener, F_SETFL, O_NONBLOCK) ? -errno : 0, "set O_NONBLOCK");
    on_listener_ready(arg, 0);
}

int main(int argc, char **argv)
{
    http_set_up();
    service_run(argc, argv, accept_clients);
    return 0;
}
