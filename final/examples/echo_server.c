/* Sends back whatever it receives, with a task for each connection.
 *
 *     cc -O2 echo_server.c -o echo_server $(pkg-config --cflags --libs weft)
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/weft.h>

static void echo(int fd, void *arg)
{
    (void)arg;
    char buffer[2048];
    ssize_t size;
    /* Without MSG_NOSIGNAL, a client that has gone would end the server with SIGPIPE. */
    while ((size = recv(fd, buffer, sizeof buffer, 0)) > 0)
        if (send(fd, buffer, size, MSG_NOSIGNAL) != size)
            break;
}

static void check(int result, const char *what)
{
    if (result < 0) {
        fprintf(stderr, "echo_server: cannot %s: %s\n", what, strerror(-result));
        exit(1);
    }
}

static void accept_clients(void *listener)
{
    check(weft_serve(*(int *)listener, echo, NULL), "serve");
}

int main(int argc, char **argv)
{
    const char *text = argc > 1 ? argv[1] : "7000";
    char *end;
    long wanted = strtol(text, &end, 10);
    if (argc > 2 || end == text || *end || wanted < 0 || wanted > UINT16_MAX) {
        fprintf(stderr, "usage: echo_server [PORT]\n"
                        "  PORT  up to 65535; 0 chooses a free one (default 7000)\n");
        return 2;
    }
    uint16_t port = wanted;
    int listener = weft_listen(NULL, &port);
    check(listener, "listen");
    printf("Listening on 127.0.0.1:%u\n", port);
    fflush(stdout);
    check(weft_run(0, accept_clients, &listener), "run");
    close(listener);
    return 0;
}
