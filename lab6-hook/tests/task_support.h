/* What the graded tests share. Most of them run as a task on a single worker, so a hook that blocks
 * the thread, where it should park, stops the test: the report then shows a hang in that hook. */
#ifndef TASK_SUPPORT_H
#define TASK_SUPPORT_H

#include "call.h"

#include <weft/sleep.h>

#include "harness.h"

/* A GRADED_TEST whose body is the first task of weft_run(1, ...). */
#define GRADED_IN_TASK(name, task, points, hint) \
    static void in_task_##name(void);            \
    GRADED_TEST(name, task, points, hint)        \
    {                                            \
        run_as_only_task(in_task_##name);        \
    }                                            \
    static void in_task_##name(void)

/* The same without points. */
#define TASK_TEST(name)                   \
    static void in_task_##name(void);     \
    TEST(given_##name)                    \
    {                                     \
        run_as_only_task(in_task_##name); \
    }                                     \
    static void in_task_##name(void)

void run_as_only_task(void (*body)(void));

/* The same without weft_run, on a scheduler that has neither timers nor IO. */
void run_on_basic_driver(void (*body)(void));

#define SHORT_WAIT (30 * WEFT_MILLISECOND)
#define AN_HOUR (3600 * WEFT_SECOND)

/* No call here fails with this, so it shows whether errno was left alone. */
enum {
    UNTOUCHED = EDOM
};

/* ---- A call that another task makes, on the same worker. ---- */

typedef struct side_task {
    ssize_t (*call)(void);
    weft__waiter *waiter;
    bool done;
    ssize_t result;
    int error;
    weft_token joiner;
} side_task;

/* Returns when the call has parked or finished. It begins with errno UNTOUCHED. */
void side_start(side_task *side, ssize_t (*call)(void));

/* side_start for a call that must park. */
#define START_PARKED(side, call) (side_start(side, call), CHECK_PARKED(side))

/* Gives the call a chance to go on, and fails unless it is parked after that. */
#define CHECK_PARKED(side) side_check_parked(HARNESS_HERE, side)
void side_check_parked(const char *file, int line, const side_task *side);

/* Waits for the call to finish, and takes over its result and its errno. */
ssize_t side_finish(side_task *side);

/* Ends the call's wait with -ECANCELED, and then does as side_finish. */
ssize_t side_cancel(side_task *side);

/* ---- Descriptors. These go straight to the kernel, so they need none of your hooks. ---- */

/* A test's two connected ends: the hook under test uses `ours`, and the test plays the `peer`. */
extern struct two_ends {
    int ours, peer;
} ends;

void ends_open_unix(int type);
void ends_open_pipe(void); /* `ours` reads */
void ends_close(void);

/* `ours` is made by the given socket hook, with these SOCK_ flags. */
void ends_open_tcp(int flags);

typedef struct bound_socket {
    int fd;
    union {
        struct sockaddr address;
        struct sockaddr_storage room;
    };
    socklen_t size;
} bound_socket;

/* On loopback for AF_INET, and nameless in the file system for AF_UNIX. The kernel picks where. */
bound_socket bind_anywhere(int domain, int type);
bound_socket listen_anywhere(int domain, int backlog);

/* Blocks until the listener has the connection in its queue. */
void kernel_connect(int fd, const bound_socket *listener);
void kernel_send(int fd, const char *text);
void kernel_close(int fd);
void kernel_set_nonblocking(int fd);
bool kernel_is_nonblocking(int fd);

/* Through the given setsockopt hook. `option` is SO_RCVTIMEO or SO_SNDTIMEO. */
void limit_waits(int fd, int option, weft_time limit);

/* Makes WEFT__LIBC(name) call `spy` from now on, and stores libc's function in `real`. */
#define SPY_ON_LIBC(name, spy, real) \
    ((real) = WEFT__LIBC(name), weft__libc_replace(#name, (void *)(spy)))

/* Fails unless `length` has passed since `start`. */
#define CHECK_LASTED(start, length) CHECK_GE(weft_now() - (start), length)

#endif
