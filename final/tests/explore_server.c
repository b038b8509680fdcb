/* Task 7.4: races between a server, its connections on two workers, and whoever stops it. */
#include <poll.h>
#include <sys/un.h>
#include <unistd.h>

#include "explore_callers.h"

enum {
    MOST_CLIENTS = 3
};

typedef struct site {
    int listener, clients[MOST_CLIENTS], client_count;
    weft_task *server;
    int result;
    int times_served[MOST_CLIENTS]; /* plain, so weft_serve has to order them before its return */
    bool has_returned;
    bool lingers; /* its connections last until the server has been told to stop */
} site;

/* Each client has sent its index. */
static void serve_client(int fd, void *arg)
{
    site *own = arg;
    unsigned char index;
    CHECK_EQ(read(fd, &index, 1), 1);
    CHECK_EQ(write(fd, &index, 1), 1);
    own->times_served[index]++;
    if (own->lingers)
        CHECK_EQ(read(fd, &index, 1), 0);
    if (own->has_returned)
        FAIL("weft_serve returned before a connection had been served");
}

static void *run_server(void *arg)
{
    site *own = arg;
    own->result = weft_serve(own->listener, serve_client, own);
    own->has_returned = true;
    for (int i = 0; i < own->client_count; i++) {
        struct pollfd client = {.fd = own->clients[i]};
        CHECK_LE(own->times_served[i], 1);
        if (own->times_served[i] && poll(&client, 1, 0) != 1)
            FAIL("weft_serve returned before a connection had been closed");
    }
    return NULL;
}

/* The clients are in the backlog before the server starts. */
static void open_site(site *own, int client_count)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct sockaddr *as_address = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    *own = (site){.listener = socket(AF_UNIX, SOCK_STREAM, 0), .client_count = client_count};
    CHECK_OK(bind(own->listener, as_address, sizeof address.sun_family)); /* the kernel names it */
    CHECK_OK(getsockname(own->listener, as_address, &size));
    CHECK_OK(listen(own->listener, MOST_CLIENTS));
    for (int i = 0; i < client_count; i++) {
        own->clients[i] = socket(AF_UNIX, SOCK_STREAM, 0);
        CHECK_OK(connect(own->clients[i], as_address, size));
        CHECK_EQ(write(own->clients[i], &(unsigned char){i}, 1), 1);
    }
}

static void start_server(site *own, unsigned worker)
{
    if (!two_workers)
        CHECK_OK(weft_scheduler_create(&two_workers, &(weft_scheduler_options){.workers = 2}));
    weft_task_options options = {
        .scheduler = two_workers, .pinned = true, .worker = worker, .shared_stack = by_chance()};
    CHECK_OK(weft_spawn(&own->server, run_server, own, &options));
}

static void await_answer(const site *own, int index)
{
    unsigned char answer;
    CHECK_EQ(read(own->clients[index], &answer, 1), 1);
    CHECK_EQ(answer, index);
}

/* On the server's worker: like any descriptor, it must not be closed as a call on it begins. */
static void close_listener(void *arg)
{
    CHECK_OK(close(((site *)arg)->listener));
}

static void stop_site(site *own, bool by_closing)
{
    if (by_closing)
        CHECK_OK(weft_scheduler_submit(two_workers, 0, close_listener, own));
    else
        weft_cancel(own->server);
    if (own->lingers)
        explore_settle();
    for (int i = own->client_count - 1; i >= 0; i--)
        CHECK_OK(shutdown(own->clients[i], SHUT_WR));
    CHECK_OK(weft_join(own->server, NULL));
    CHECK_EQ(own->result, by_closing ? 0 : -ECANCELED);
    if (!by_closing)
        CHECK_OK(close(own->listener));
    for (int i = 0; i < own->client_count; i++)
        CHECK_OK(close(own->clients[i]));
}

GRADED_EXPLORED_TEST(
    server_stop_races_with_its_connections, "7.4", 1,
    "On another worker, a connection may end before weft_go has returned, or be slow to close. "
    "Count it from before its task starts until after it is closed.",
    .schedules = 150)
{
    static site only;
    open_site(&only, by_chance() ? 1 : MOST_CLIENTS);
    only.lingers = by_chance();
    start_server(&only, 0);
    await_answer(&only, 0);
    stop_site(&only, by_chance());
    finish_all();
}

GRADED_EXPLORED_TEST(
    servers_on_two_workers_share_nothing, "7.4", 1,
    "Two servers run at once, and so do their connections. What is in a static variable, or in "
    "one that the accept loop goes on to change?",
    .schedules = 50)
{
    static site sites[2];
    for (unsigned i = 0; i < 2; i++)
        open_site(&sites[i], 2);
    for (unsigned i = 0; i < 2; i++)
        start_server(&sites[i], i);
    for (unsigned i = 0; i < 2; i++) {
        await_answer(&sites[i], 0);
        await_answer(&sites[i], 1);
        stop_site(&sites[i], false);
    }
    finish_all();
}
