// Differential tests. A case is written once and run twice: on kernel threads, where every hook is
// libc's, and on one worker. Its checks must hold both times, and what it passes to observe() must
// be the same. A call that blocks the worker keeps its peer from running, so the test hangs.
#ifndef PARITY_CASE_H
#define PARITY_CASE_H

#include "harness.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/hook.h>

// ---- Cases ----

// Kinds of channel. A case for several runs once for each, with `near` and `far` as its ends.
enum {
    OVER_TCP = 1 << 0,
    OVER_UNIX = 1 << 1,
    OVER_UDP = 1 << 2,
    OVER_UNIX_DGRAM = 1 << 3,
    OVER_SEQPACKET = 1 << 4,
    OVER_PIPE = 1 << 5, // these two go from far to near only
    OVER_FIFO = 1 << 6,
    OVER_PTY = 1 << 7, // near is the terminal, in raw mode
    OVER_STREAM_SOCKETS = OVER_TCP | OVER_UNIX,
    OVER_PACKETS = OVER_UDP | OVER_UNIX_DGRAM | OVER_SEQPACKET,
    OVER_SOCKETS = OVER_STREAM_SOCKETS | OVER_PACKETS,
    OVER_PIPES = OVER_PIPE | OVER_FIFO,
    OVER_STREAMS = OVER_STREAM_SOCKETS | OVER_PIPES | OVER_PTY,
    OVER_ALL = OVER_STREAMS | OVER_PACKETS,
    // Added to those: the channel is made before the runtime starts.
    MADE_EARLY = 1 << 8,
};

typedef struct ends {
    int near, far;
} ends;

#define MAYBE_UNUSED __attribute__((unused))

#define PARITY_OVER(name, kinds)                          \
    static void case_##name(int kind, int near, int far); \
    TEST(parity_##name, .seconds = 20)                    \
    {                                                     \
        parity_run(case_##name, kinds);                   \
    }                                                     \
    static void case_##name(int kind MAYBE_UNUSED, int near MAYBE_UNUSED, int far MAYBE_UNUSED)

#define PARITY(name) PARITY_OVER(name, 0)

void parity_run(void (*body)(int kind, int near, int far), int kinds);
bool parity_on_worker(void);

// Runs fn(NULL) as the first task of `workers` workers, with room on its stack.
void parity_run_tasks(unsigned workers, weft_fn fn);

// Only for the case's own thread or task.
#define observe(value) parity_observe(__LINE__, (long)(value))
void parity_observe(int line, long value);

// ---- Peers: threads in one run, tasks in the other ----

// fn(fd) begins once the case is blocked. The case's end waits for it.
void meanwhile(void (*fn)(int fd), int fd);
void join_peers(void);

// For a peer: returns once the case is blocked again.
void until_case_blocks(void);

// Peers that many cases need.
void peer_writes_abc(int fd);
void peer_writes_ab_then_cd(int fd);
void peer_closes(int fd);
void peer_resets(int fd);
void peer_reads_pattern(int fd); // all of parity_pattern()

// The statement takes at least this long, and on a worker another task runs meanwhile.
#define TAKES(milliseconds, statement)                                   \
    do {                                                                 \
        uint64_t began = parity_wait_begins();                           \
        statement;                                                       \
        CHECK_GE(test_now_ns() - began, (uint64_t)((milliseconds)*1e6)); \
        CHECK(parity_others_ran());                                      \
    } while (0)

uint64_t parity_wait_begins(void);
bool parity_others_ran(void);

// The kernel counts socket and terminal timeouts in ticks, and may be one short.
enum {
    TIMEOUT_MS = 30,
    TIMEOUT_AT_LEAST_MS = 19
};

// ---- Descriptors (given_parity_channels.c). Each is closed when the case ends. ----

int parity_keep(int fd);
void parity_close_kept(void);

ends parity_channel(int kind);

// Bound to a free port on loopback, or for AF_UNIX to a free abstract name.
int parity_bound(int domain, int type);
int parity_listener(int domain, int backlog);
int parity_connect(int fd, int to); // connect's result
int parity_client_of(int listener);

// The reading end of a FIFO. If `writer` is NULL, it has never had one.
int parity_fifo(int *writer);

// A regular file that holds parity_pattern(), at offset 0.
int parity_file(void);

// More than any channel here holds.
enum {
    PATTERN_SIZE = 600 * 1024
};
const char *parity_pattern(void);

void parity_set_timeout(int fd, int option, long milliseconds);
void parity_set_option(int fd, int level, int name, int value);
void parity_set_nonblocking(int fd, bool on);

// Writes without waiting until no more fits, and returns how much did.
size_t parity_fill(int fd);

// A read that has to wait for "abc" from the other end.
void parity_check_read_waits(int near, int far);

// Counts deliveries of the signal, from 0, in parity_signals.
extern atomic_int parity_signals;
void parity_count_signal(int number);

// Ends a forked child with status 0.
_Noreturn void parity_end_child(void);

// Waits for the child, without blocking a worker, and returns its status.
int parity_reap(pid_t child);

#endif
