/* What a server needs around its protocol: options, a listener, timeouts and a graceful stop.
 *
 * One task, the supervisor, watches every client. So a request costs no timer and takes no lock: it
 * only moves its client's deadline. */
#ifndef SERVICE_H
#define SERVICE_H

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/weft.h>

typedef struct client {
    int fd;
    _Atomic weft_time deadline;
    LIST_ENTRY(client) link;
} client;

static struct {
    /* Set before any task runs. */
    const char *name, *address;
    uint16_t port;
    unsigned workers;
    int timeout_ms;
    int listener, signals;

    atomic_bool stopping;      /* a signal has come */
    atomic_bool accepted_last; /* set by the server when no more clients will enter */

    pthread_mutex_t lock; /* guards the list, and so keeps its descriptors open */
    LIST_HEAD(, client) clients;
} service;

/* Ends the program if `result` is a negative errno value. */
static inline int service_check(int result, const char *what)
{
    if (result < 0) {
        fprintf(stderr, "%s: cannot %s: %s\n", service.name, what, strerror(-result));
        exit(1);
    }
    return result;
}

/* ---- Clients ---- */

/* Call this for real progress, not for every byte, or a slow drip would never time out. */
static inline void client_renew(client *self)
{
    if (!service.stopping)
        atomic_store_explicit(&self->deadline, weft_after(service.timeout_ms * WEFT_MILLISECOND),
                              memory_order_relaxed);
}

/* Ends the output, and leaves the client a second to read it and hang up. */
static inline void client_say_goodbye(client *self)
{
    shutdown(self->fd, SHUT_WR);
    self->deadline = weft_after(WEFT_SECOND);
}

/* From now until client_leave, which comes before close, the supervisor shuts the socket down at
 * its deadline. While stopping, it also ends waits for input with ECANCELED. */
static inline void client_enter(client *self, int fd)
{
    self->fd = fd;
    atomic_init(&self->deadline, weft_after(service.timeout_ms * WEFT_MILLISECOND));
    pthread_mutex_lock(&service.lock);
    LIST_INSERT_HEAD(&service.clients, self, link);
    pthread_mutex_unlock(&service.lock);
}

static inline void client_leave(client *self)
{
    pthread_mutex_lock(&service.lock);
    LIST_REMOVE(self, link);
    pthread_mutex_unlock(&service.lock);
}

/* ---- The supervisor ---- */

/* Returns whether any client is left. */
static inline bool service_sweep(weft_time now)
{
    pthread_mutex_lock(&service.lock);
    client *first = LIST_FIRST(&service.clients);
    for (client *each = first; each; each = LIST_NEXT(each, link)) {
        if (each->deadline <= now)
            shutdown(each->fd, SHUT_RDWR);
        else if (service.stopping)
            weft_io_cancel(each->fd, WEFT_READ);
    }
    pthread_mutex_unlock(&service.lock);
    return first != NULL;
}

static inline bool service_signalled(int wait_ms)
{
    struct signalfd_siginfo signal;
    return poll(&(struct pollfd){service.signals, POLLIN, 0}, 1, wait_ms) > 0 &&
           read(service.signals, &signal, sizeof signal) > 0;
}

static inline void service_supervise(void *arg)
{
    (void)arg;
    while (!service_signalled(service.timeout_ms / 4))
        service_sweep(weft_now());

    service.stopping = true;
    shutdown(service.listener, SHUT_RDWR);
    /* Again and again, since a client on another worker may have been just about to wait. A second
     * signal makes everybody late. */
    for (bool hurry = false;; hurry |= service_signalled(20)) {
        bool complete = service.accepted_last;
        if (!service_sweep(hurry ? WEFT_NEVER : weft_now()) && complete)
            return;
    }
}

/* ---- Starting ---- */

static inline _Noreturn void service_usage(void)
{
    fprintf(stderr,
            "usage: %s [-a ADDRESS] [-w WORKERS] [-t SECONDS] [PORT]\n"
            "  -a    numeric IPv4 or IPv6 address to listen on (default 127.0.0.1)\n"
            "  -w    threads; 0 gives one for each CPU (default 0)\n"
            "  -t    how long a client may be idle, or take over a request (default 30)\n"
            "  PORT  0 chooses a free one (default 8080)\n",
            service.name);
    exit(2);
}

static inline long service_number(const char *what, const char *text, long least, long most)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (end != text && !*end && number >= least && number <= most)
        return number;
    fprintf(stderr, "%s: %s must be a whole number from %ld to %ld, not '%s'\n", service.name, what,
            least, most, text);
    service_usage();
}

static inline void service_read_options(int argc, char **argv)
{
    service.name = argv[0];
    service.address = "127.0.0.1";
    service.port = 8080;
    service.timeout_ms = 30 * 1000;
    for (int option; (option = getopt(argc, argv, "a:w:t:")) != -1;) {
        if (option == 'a')
            service.address = optarg;
        else if (option == 'w')
            service.workers = service_number("WORKERS", optarg, 0, WEFT_MAX_WORKERS);
        else if (option == 't')
            service.timeout_ms = service_number("SECONDS", optarg, 1, 86400) * 1000;
        else
            service_usage();
    }
    if (optind < argc)
        service.port = service_number("PORT", argv[optind++], 0, UINT16_MAX);
    if (optind < argc)
        service_usage();
}

static inline void service_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max < WEFT_MAX_FDS ? limit.rlim_max : WEFT_MAX_FDS;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* As a descriptor, a signal is something that a task can wait for. */
static inline int service_catch_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigprocmask(SIG_BLOCK, &set, NULL);
    int fd = signalfd(-1, &set, SFD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static inline int service_listen(void)
{
    int fd = weft_listen(service.address, &service.port);
    if (fd < 0) {
        fprintf(stderr, "%s: cannot listen on %s, port %u: %s\n", service.name, service.address,
                service.port, fd == -EINVAL ? "not a usable numeric address" : strerror(-fd));
        exit(1);
    }
    /* Connections inherit this. Without it, a second send waits for the first to be acknowledged.
     */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static inline void service_start(void *accept_clients)
{
    service_check(weft_go(service_supervise, NULL), "start the supervisor");
    printf(strchr(service.address, ':') ? "Listening on [%s]:%u\n" : "Listening on %s:%u\n",
           service.address, service.port);
    fflush(stdout);
    (*(weft_fn *)accept_clients)(NULL);
}

/* Runs accept_clients as a task, and returns once a signal has come and the last client has left.
 */
static inline void service_run(int argc, char **argv, weft_fn accept_clients)
{
    service_read_options(argc, argv);
    service_raise_descriptor_limit();
    service.signals = service_check(service_catch_signals(), "catch signals");
    service.listener = service_listen();
    service_check(-pthread_mutex_init(&service.lock, NULL), "make a mutex");
    service_check(weft_run(service.workers, service_start, &accept_clients), "run");
    pthread_mutex_destroy(&service.lock);
    close(service.listener);
    close(service.signals);
}

#endif
