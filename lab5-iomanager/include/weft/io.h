/* Waiting for descriptors: with a parked task, or with a callback.
 *
 * Every event is one-shot, and "ready" means what it does for poll(2): the call is worth trying,
 * and may still give EAGAIN if somebody else was quicker. An error or a hang-up makes both
 * directions ready. Weft never reads, writes or changes the descriptor. */
#ifndef WEFT_IO_H
#define WEFT_IO_H

#include <weft/clock.h>
#include <weft/scheduler.h>

WEFT_BEGIN_DECLS

/* Descriptors from this number up give -EBADF. */
#define WEFT_MAX_FDS (1 << 24)

/* An `event` is one of the first two, and may have the third added with `|`. */
enum {
    WEFT_READ = 1,
    WEFT_WRITE = 2,
    /* Saves a system call on all but the first wait of a worker for a descriptor. It is a promise
     * that this task has just had EAGAIN in this direction and has not yielded or waited since.
     * Without it, a descriptor that is ready already is noticed too. */
    WEFT_DRAINED = 4,
};

/* `result` is 0 if the descriptor is ready, -ECANCELED or -EBADF. */
typedef void (*weft_io_fn)(void *arg, int result);

/* The timer driver, waiting in epoll. Each worker takes three descriptors. */
extern const weft_driver weft_io_driver;

/* Parks the calling task until `fd` is ready. Any number of tasks, on any workers, may wait for one
 * descriptor, and all of them wake.
 * -ETIMEDOUT at `deadline`; -ECANCELED after weft_io_cancel; -EBADF if it is not open, or after
 * weft_io_forget; -EINVAL for a bad `event`; -ENOTSUP outside a task or without this driver; -EPERM
 * for what epoll cannot watch, such as a regular file; -ENOMEM; -ENOSPC at epoll's limit. */
int weft_io_wait(int fd, int event, weft_time deadline);

/* Has fn(arg, result) run once, as a task on the calling worker, when `fd` is ready. Until then it
 * keeps the scheduler from stopping. -EEXIST if this descriptor and direction have a callback
 * already, -EINVAL if fn is NULL; otherwise it fails at once where weft_io_wait would. */
int weft_io_add(int fd, int event, weft_io_fn fn, void *arg);

/* ---- Any thread may call the rest. -EINVAL for a bad `event`. ---- */

/* Removes the callback silently: after a return of 0 it never runs. Parked tasks go on waiting.
 * -ENOENT if there is none, which includes one that is already queued to run. */
int weft_io_delete(int fd, int event);

/* Runs the callback and wakes the parked tasks of one direction, with -ECANCELED.
 * -ENOENT if there are none. */
int weft_io_cancel(int fd, int event);

/* The same for both directions. */
int weft_io_cancel_all(int fd);

/* Call this before you close a descriptor that has been waited for; with lab 6, close does it for
 * you. Whoever waits gets -EBADF, and nothing carries over to the next descriptor with this number.
 */
void weft_io_forget(int fd);

WEFT_END_DECLS

#endif
