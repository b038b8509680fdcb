/* Seeing what a program's tasks are doing.
 *
 * Two more aids need no call. With WEFT_TRACE=file in the environment, every turn of every task is
 * written there in Chrome's trace format. And if every task waits for ever, with no timer,
 * descriptor or other thread that could wake one, weft_run prints a dump, abandons the tasks and
 * returns -EDEADLK (-ENOMEM if some were waiting for a stack). So does weft_scheduler_stop with
 * use_caller. */
#ifndef WEFT_DEBUG_H
#define WEFT_DEBUG_H

#include <weft/clock.h>
#include <weft/scheduler.h>

WEFT_BEGIN_DECLS

/* Writes to `fd` every task that has started, with its name, state, wait reason and backtrace. Any
 * thread may call it, but not a signal handler. Workers stand still while it looks. -ENOMEM, or
 * write's error. */
int weft_dump(int fd);

/* From now on, this signal writes a dump to standard error. 0 stops that, and gives the signal its
 * old handler back. It uses a thread. -EINVAL for a signal that cannot be caught; -EAGAIN or
 * -ENOMEM. */
int weft_dump_on_signal(int signal);

/* From now on, a task that holds its worker for longer than `limit` is named on standard error,
 * once for each such turn. 0 stops that. It uses a thread. -EINVAL if limit < 0; -EAGAIN or
 * -ENOMEM. */
int weft_watchdog(weft_time limit);

/* Since the scheduler was made. */
typedef struct weft_worker_stats {
    uint64_t started, finished; /* tasks, timer and IO callbacks among them */
    uint64_t live;              /* started and not finished */
    uint64_t turns;             /* times that it chose what to run next */
    uint64_t steals;            /* tasks that it took from other workers */
    uint64_t sleeps;            /* times that it had nothing to run */
} weft_worker_stats;

/* From any thread. -EINVAL if there is no such worker. */
int weft_scheduler_stats(const weft_scheduler *scheduler, unsigned worker, weft_worker_stats *out);

WEFT_END_DECLS

#endif
