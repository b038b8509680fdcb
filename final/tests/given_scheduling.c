/* Priorities, pinning and placement. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "given_support.h"

static char order[512];

static void note(void *letter)
{
    strncat(order, letter, 1);
}

TASK(note_100_turns)
{
    for (int i = 0; i < 100; i++) {
        note(arg);
        weft_yield();
    }
    return NULL;
}

TEST_ON(1, higher_priorities_go_first_and_nobody_starves)
{
    weft_task *low = SPAWN(note_100_turns, "l", .priority = WEFT_PRIORITY_LOW);
    weft_detach(SPAWN(note_100_turns, "n"));
    weft_detach(SPAWN(note_100_turns, "H", .priority = WEFT_PRIORITY_HIGH));
    joined(low);
    CHECK_MEM_EQ(order, "HHHHHHHHnHHHHHHHHnHHHHHHHHnHHHHHlHHHn", 37);
    CHECK_EQ(strlen(order), 300);
}

static int ready[2];

TASK(note_when_readable)
{
    CHECK_OK(weft_set_priority(*(char *)arg == 'H'   ? WEFT_PRIORITY_HIGH
                               : *(char *)arg == 'l' ? WEFT_PRIORITY_LOW
                                                     : WEFT_PRIORITY_NORMAL));
    int own = dup(ready[0]);
    CHECK_OK(weft_io_wait(own, WEFT_READ, WEFT_NEVER));
    note(arg);
    close(own);
    return NULL;
}

TEST_ON(1, priorities_order_a_batch_of_ready_events)
{
    CHECK_OK(pipe(ready));
    char letters[] = "lnHnHl";
    weft_task *tasks[6];
    for (int i = 0; i < 6; i++)
        tasks[i] = parked(SPAWN(note_when_readable, &letters[i]));
    CHECK_EQ(write(ready[1], "", 1), 1);
    for (int i = 0; i < 6; i++)
        joined(tasks[i]);
    CHECK_STR_EQ(order, "HHnnll");
    close(ready[0]);
    close(ready[1]);
}

static atomic_bool other_ran;

static void run_other(void *unused)
{
    (void)unused;
    other_ran = true;
}

/* ---- Pinning. ---- */

TASK(only_cpu)
{
    return boxed(weft_cpu_count() == 1 ? sched_getcpu() : -1);
}

static void check_pins(void *cpus)
{
    intptr_t found[3];
    for (unsigned i = 0; i < 3; i++) {
        found[i] = joined(SPAWN(only_cpu, NULL, .pinned = true, .worker = i));
        CHECK_GE(found[i], 0);
        for (unsigned j = 0; j < i; j++)
            CHECK_EQ(found[i] == found[j], i % (uintptr_t)cpus == j % (uintptr_t)cpus);
    }
}

TEST(pinned_workers_take_a_cpu_each_and_the_caller_is_freed)
{
    unsigned cpus = weft_cpu_count();
    weft_scheduler_options options = {.workers = 3, .pin_workers = true};
    CHECK_OK(weft_run_with(&options, check_pins, boxed(cpus)));
    CHECK_EQ(weft_cpu_count(), cpus);
}

TEST(a_worker_that_cannot_be_pinned_says_so_and_works)
{
    capture_stderr();
    fault_call("sched_setaffinity", FAULT_EVERY, EPERM);
    CHECK_OK(weft_run_with(&(weft_scheduler_options){.workers = 1, .pin_workers = true}, run_other,
                           NULL));
    CHECK(other_ran);
    CHECK_CONTAINS(text_of(STDERR_FILENO), "cannot pin worker 0 to a CPU");
}

/* ---- Placement. ---- */

static struct {
    bool slowly;
    size_t wanted;
    uint16_t port;
    atomic_int client_id;
    atomic_bool all_connected;
    atomic_size_t on_worker[2];
    weft_semaphore *started;
    weft_chan *end;
    uint64_t steals;
} crowd;

static void connect_crowd(void *unused)
{
    (void)unused;
    crowd.client_id = test_thread_id();
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(crowd.port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    for (size_t i = 0; i < crowd.wanted; i++) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        CHECK_OK(connect(fd, (struct sockaddr *)&address, sizeof address));
        close(fd);
        crowd.all_connected = i + 1 == crowd.wanted;
        if (crowd.slowly)
            CHECK_OK(weft_semaphore_acquire(crowd.started));
    }
}

static void stay_connected(void *fd)
{
    crowd.on_worker[weft_worker_index()]++;
    CHECK_OK(weft_semaphore_release(crowd.started));
    CHECK_EQ(weft_chan_recv(crowd.end, NULL), -EPIPE);
    close((int)(intptr_t)fd);
}

static void accept_crowd(void *unused)
{
    (void)unused;
    int listener = weft_listen(NULL, &crowd.port);
    weft_thread *client;
    CHECK_OK(weft_thread_create(&client, connect_crowd, NULL, NULL));
    /* A burst is in the backlog already, as far as that holds it. */
    WAIT_UNTIL(crowd.all_connected || (crowd.client_id && thread_is_asleep(crowd.client_id)));
    for (size_t i = 0; i < crowd.wanted; i++) {
        int fd = accept(listener, NULL, NULL);
        CHECK_GE(fd, 0);
        CHECK_OK(weft_go(stay_connected, boxed(fd)));
    }
    while (crowd.on_worker[0] + crowd.on_worker[1] < crowd.wanted)
        weft_sleep(BRIEFLY);
    for (unsigned i = 0; i < 2; i++) {
        weft_worker_stats stats;
        CHECK_OK(weft_scheduler_stats(weft_scheduler_current(), i, &stats));
        crowd.steals += stats.steals;
    }
    CHECK_OK(weft_chan_close(crowd.end));
    CHECK_OK(weft_thread_join(client));
    close(listener);
}

static size_t percent_on_worker_0(bool slowly)
{
    crowd = (__typeof__(crowd)){.slowly = slowly, .wanted = scaled(1000, 100), .end = chan_of(0)};
    CHECK_OK(weft_semaphore_create(&crowd.started, 0));
    CHECK_OK(weft_run(2, accept_crowd, NULL));
    weft_semaphore_destroy(crowd.started);
    weft_chan_destroy(crowd.end);
    return 100 * crowd.on_worker[0] / crowd.wanted;
}

/* A worker that the machine keeps off its CPU is rightly robbed, so such a run is repeated. */
static void check_placement(bool slowly)
{
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    for (int attempt = 1;; attempt++) {
        size_t percent = percent_on_worker_0(slowly);
        if (percent >= 40 && percent <= 60)
            return;
        if (attempt == 5 || crowd.steals < crowd.wanted / 20)
            FAIL("worker 0 has %zu%% of the connections", percent);
    }
}

TEST(slow_connections_are_shared_between_workers, .seconds = 60)
{
    check_placement(true);
}

TEST(a_burst_of_connections_is_shared_between_workers, .seconds = 60)
{
    check_placement(false);
}
