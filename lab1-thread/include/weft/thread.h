/* Named kernel threads. */
#ifndef WEFT_THREAD_H
#define WEFT_THREAD_H

#include <sys/types.h>

#include <weft/base.h>

WEFT_BEGIN_DECLS

typedef struct weft_thread weft_thread;

/* All zero gives the defaults. */
typedef struct weft_thread_options {
    /* Copied; NULL gives "weft". The kernel, and so ps and gdb, get the first 15 bytes. */
    const char *name;
    /* The thread has every asynchronous signal blocked from its first instruction. Signals that a
     * thread causes itself stay as the creator has them: SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP,
     * SIGSYS, SIGABRT, SIGPIPE and SIGXFSZ. */
    bool block_signals;
} weft_thread_options;

/* Starts fn(arg) on a new thread, and returns once that thread runs, has its name and knows its
 * id. The caller owns *out and must pass it to join or detach, once. `options` may be NULL.
 * The caller's signal mask ends up as it was.
 * -EINVAL if `out` or `fn` is NULL, -ENOMEM, or the error of weft_sem_init or pthread_create. *out
 * is then untouched. */
int weft_thread_create(weft_thread **out, weft_fn fn, void *arg,
                       const weft_thread_options *options);

/* Waits for the thread to end, and frees the handle.
 * -EDEADLK if it is the calling thread, and the handle then stays valid. */
int weft_thread_join(weft_thread *thread);

/* Gives up the handle, whether or not the thread has ended. A thread may detach itself, even
 * before weft_thread_create has returned. It can use weft_thread_self() until it ends, and then
 * frees all that it holds. */
int weft_thread_detach(weft_thread *thread);

/* The calling thread, or NULL if weft_thread_create did not start it. */
weft_thread *weft_thread_self(void);

/* The kernel's id for the thread, as gettid() gives it, also in the child of a fork. NULL means the
 * calling thread, whoever started it. */
pid_t weft_thread_id(const weft_thread *thread);

/* The thread's name, valid as long as the handle. NULL means the calling thread; if Weft did not
 * start that one, its name is "main" for the process's first thread and "unnamed" for others. */
const char *weft_thread_name(const weft_thread *thread);

/* How many CPUs the calling thread may run on: at least 1. This follows its affinity mask, so it
 * may be fewer than the machine has. */
unsigned weft_cpu_count(void);

/* Confines the calling thread to one CPU: number `index`, from 0, of those that it may run on now.
 * -EINVAL if index >= weft_cpu_count(), or the error of reading or setting the mask. */
int weft_thread_pin(unsigned index);

WEFT_END_DECLS

#endif
