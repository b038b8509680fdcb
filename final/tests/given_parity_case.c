#include "given_parity_case.h"

#include <pthread.h>

enum {
    MAX_PEERS = 16,
    MAX_OBSERVED = 1 << 15
};

typedef struct peer {
    void (*fn)(int fd);
    int fd;
    pthread_t thread;
    atomic_bool done;
} peer;

static struct {
    void (*body)(int kind, int near, int far);
    int kind;
    ends ends;
    bool made, on_worker;
    pid_t thread_id;
    peer peers[MAX_PEERS];
    size_t peer_count, observed;
    atomic_bool joining, others_ran;
} run;

static long seen_on_threads[MAX_OBSERVED];

bool parity_on_worker(void)
{
    return run.on_worker;
}

void parity_observe(int line, long value)
{
    CHECK_LT(run.observed, MAX_OBSERVED);
    long *expected = &seen_on_threads[run.observed++];
    if (!run.on_worker)
        *expected = value;
    else if (*expected != value)
        FAIL("observation %zu, on line %d: threads gave %ld and the worker %ld", run.observed, line,
             *expected, value);
}

void until_case_blocks(void)
{
    if (run.on_worker)
        usleep(2000);
    else
        WAIT_UNTIL(run.joining || thread_is_asleep(run.thread_id));
}

static void peer_task(void *arg)
{
    peer *peer = arg;
    peer->fn(peer->fd);
    peer->done = true;
}

static void *peer_thread(void *arg)
{
    until_case_blocks();
    peer_task(arg);
    return NULL;
}

void meanwhile(void (*fn)(int fd), int fd)
{
    CHECK_LT(run.peer_count, MAX_PEERS);
    peer *new = &run.peers[run.peer_count++];
    *new = (peer){.fn = fn, .fd = fd};
    int saved = errno;
    CHECK_OK(run.on_worker ? weft_go(peer_task, new)
                           : pthread_create(&new->thread, NULL, peer_thread, new));
    errno = saved;
}

void join_peers(void)
{
    run.joining = true;
    for (size_t i = 0; i < run.peer_count; i++) {
        if (!run.on_worker)
            CHECK_OK(pthread_join(run.peers[i].thread, NULL));
        while (!run.peers[i].done)
            usleep(200);
    }
    run.peer_count = 0;
    run.joining = false;
}

static void note_that_others_ran(void *unused MAYBE_UNUSED)
{
    run.others_ran = true;
}

uint64_t parity_wait_begins(void)
{
    run.others_ran = !run.on_worker;
    if (run.on_worker)
        CHECK_OK(weft_go(note_that_others_ran, NULL));
    return test_now_ns();
}

bool parity_others_ran(void)
{
    return run.others_ran;
}

void parity_run_tasks(unsigned workers, weft_fn fn)
{
    weft_scheduler_options options = {.workers = workers, .stack_size = 256 * 1024};
    CHECK_OK(weft_run_with(&options, fn, NULL));
}

static void run_body(void *unused MAYBE_UNUSED)
{
    if (run.kind && !run.made)
        run.ends = parity_channel(run.kind);
    run.body(run.kind, run.ends.near, run.ends.far);
    join_peers();
}

static size_t run_once(bool on_worker)
{
    static const char *const names[] = {
        "TCP",    "a Unix stream", "UDP",       "Unix datagrams", "Unix seqpacket",
        "a pipe", "a FIFO",        "a terminal"};
    test_note("%s, over %s", on_worker ? "on a worker" : "on threads",
              run.kind ? names[__builtin_ctz((unsigned)run.kind)] : "its own descriptors");
    run.on_worker = on_worker;
    run.observed = 0;
    if (run.made)
        run.ends = parity_channel(run.kind);
    if (on_worker)
        parity_run_tasks(1, run_body);
    else
        run_body(NULL);
    parity_close_kept();
    return run.observed;
}

void parity_run(void (*body)(int kind, int near, int far), int kinds)
{
    run.body = body;
    run.thread_id = test_thread_id();
    run.made = kinds & MADE_EARLY;
    kinds &= OVER_ALL;
    do {
        run.kind = kinds & -kinds;
        kinds -= run.kind;
        size_t observed_on_threads = run_once(false);
        CHECK_EQ(run_once(true), observed_on_threads);
    } while (kinds);
}

void peer_writes_abc(int fd)
{
    CHECK_EQ(write(fd, "abc", 3), 3);
}

void peer_writes_ab_then_cd(int fd)
{
    CHECK_EQ(write(fd, "ab", 2), 2);
    until_case_blocks();
    CHECK_EQ(write(fd, "cd", 2), 2);
}

void peer_closes(int fd)
{
    CHECK_OK(close(fd));
}

void peer_resets(int fd)
{
    CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    CHECK_OK(close(fd));
}

void peer_reads_pattern(int fd)
{
    char piece[16 * 1024];
    for (size_t done = 0; done < PATTERN_SIZE;) {
        ssize_t size = read(fd, piece, sizeof piece);
        CHECK_GT(size, 0);
        CHECK_LE(done + (size_t)size, PATTERN_SIZE);
        CHECK_MEM_EQ(piece, parity_pattern() + done, (size_t)size);
        done += (size_t)size;
    }
}

void parity_check_read_waits(int near, int far)
{
    char text[8] = "";
    meanwhile(peer_writes_abc, far);
    errno = EDOM;
    CHECK_EQ(read(near, text, sizeof text), 3);
    CHECK_EQ(errno, EDOM);
    CHECK_STR_EQ(text, "abc");
    join_peers();
}

atomic_int parity_signals;

static void count_signal(int number MAYBE_UNUSED)
{
    parity_signals++;
}

void parity_count_signal(int number)
{
    parity_signals = 0;
    CHECK_OK(sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL));
}

int parity_reap(pid_t child)
{
    int status;
    pid_t ended;
    CHECK_GT(child, 0);
    while ((ended = waitpid(child, &status, WNOHANG)) == 0)
        usleep(1000);
    CHECK_EQ(ended, child);
    return status;
}

// Through exec, because a leak check would blame the child for its parent's memory.
void parity_end_child(void)
{
    execl("/bin/true", "true", NULL);
    _exit(1);
}
