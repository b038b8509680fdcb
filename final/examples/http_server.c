/* A keep-alive HTTP server in plain blocking C, with a task for each connection. It needs http.h
 * and service.h beside it.
 *
 *     cc -O2 http_server.c -o http_server $(pkg-config --cflags --libs weft) -lhttp_parser
 */
#include "http.h"
#include "service.h"

/* False when there will be no more input. */
static bool receive(int fd, http_session *http)
{
    ssize_t size;
    do {
        /* A stopping server waits for the rest of a request, but not for a new one. */
        bool may_wait = !service.stopping || http->in_request || http->closing;
        size = recv(fd, http->input, sizeof http->input, may_wait ? 0 : MSG_DONTWAIT);
    } while (size < 0 && errno == ECANCELED);
    http_received(http, size > 0 ? size : 0);
    return size > 0;
}

/* Without MSG_NOSIGNAL, a client that has gone would end the server with SIGPIPE. */
static bool send_output(int fd, const http_session *http)
{
    ssize_t size = http->output_size;
    return size == 0 || send(fd, http->output, size, MSG_NOSIGNAL) == size;
}

static void converse(client *self, http_session *http)
{
    while (!http->closing) {
        if (http_needs_input(http) && !receive(self->fd, http))
            return;
        http_answer(http, service.stopping);
        if (http->progressed)
            client_renew(self);
        if (!send_output(self->fd, http))
            return;
    }
    if (http->must_drain) {
        client_say_goodbye(self);
        while (receive(self->fd, http))
            continue;
    }
}

static void serve(int fd, void *arg)
{
    (void)arg;
    client self;
    http_session http;
    http_begin(&http);
    client_enter(&self, fd);
    converse(&self, &http);
    client_leave(&self);
}

static void accept_clients(void *arg)
{
    service_check(weft_serve(service.listener, serve, arg), "serve");
    service.accepted_last = true;
}

int main(int argc, char **argv)
{
    http_set_up();
    service_run(argc, argv, accept_clients);
    return 0;
}
