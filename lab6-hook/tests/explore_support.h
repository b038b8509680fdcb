/* What the explored tests share: tasks on two workers, and descriptors that need none of your
 * hooks.
 */
#ifndef EXPLORE_SUPPORT_H
#define EXPLORE_SUPPORT_H

#include "call.h"

#include <weft/sleep.h>

#include "explore.h"

/* A wait this short may end at any point of a schedule. */
#define A_MOMENT (2 * WEFT_MILLISECOND)

typedef void (*role)(int worker);

/* Each role is a task. Both lists end with NULL. */
static const role *roles_of_worker[2];

static inline void play(void *arg)
{
    (*(const role *)arg)(weft_worker_index());
}

static inline void start_roles(void *unused)
{
    (void)unused;
    for (int worker = 1; worker >= 0; worker--)
        for (const role *each = roles_of_worker[worker]; *each; each++)
            CHECK_OK(weft_scheduler_submit(weft_scheduler_current(), worker, play, (void *)each));
}

#define ROLES(...) ((const role[]){__VA_ARGS__, NULL})

/* Returns when all the tasks have ended. On each worker they start in the order given. */
static inline void run_on_two_workers(const role *first, const role *second)
{
    roles_of_worker[0] = first;
    roles_of_worker[1] = second;
    CHECK_OK(weft_run(2, start_roles, NULL));
}

/* A far deadline comes only when nobody can run. */
static inline void let_the_others_park(void)
{
    CHECK_OK(weft_sleep(60 * WEFT_SECOND));
}

static inline bool by_chance(void)
{
    return test_random_below(2);
}

/* Negative, or nearly nothing, to code that counts microseconds, milliseconds or seconds in 32
 * bits.
 */
static inline weft_time pick_a_long_time(void)
{
    const weft_time units[] = {WEFT_MICROSECOND, WEFT_MILLISECOND, WEFT_SECOND};
    weft_time unit = units[test_random_below(3)];
    return (unit << (31 + by_chance())) + A_MOMENT;
}

/* Fails unless about `length` has passed. The slack is for the jumps that virtual time makes. */
static inline void check_lasted(weft_time start, weft_time length)
{
    CHECK_GE(weft_now() - start, length);
    if (length > WEFT_SECOND)
        CHECK_LT(weft_now() - start, length + 30 * WEFT_SECOND);
}

/* The hook under test uses `ours`. */
typedef struct pair {
    int ours, peer;
} pair;

static inline pair open_pair(int type)
{
    int fds[2];
    CHECK_OK(WEFT__SYSCALL(SYS_socketpair, AF_UNIX, type, 0, fds));
    return (pair){fds[0], fds[1]};
}

static inline void kernel_close(int fd)
{
    weft_io_forget(fd);
    CHECK_OK(weft__sys_close(fd));
}

static inline void close_pair(pair ends)
{
    kernel_close(ends.ours);
    kernel_close(ends.peer);
}

/* `option` is SO_RCVTIMEO or SO_SNDTIMEO. */
static inline void limit_waits(int fd, int option, weft_time limit)
{
    struct timeval timeout = {limit / WEFT_SECOND, limit % WEFT_SECOND / WEFT_MICROSECOND};
    CHECK_OK(setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout));
}

#endif
