/* What the graded tests share: starting a call that may wait, and looking at it meanwhile. */
#ifndef TASK_CALLS_H
#define TASK_CALLS_H

#include <stdatomic.h>

#include <weft/weft.h>

#include "harness.h"

/* A graded test whose body is a task on a single worker. Other tasks run only when the body lets
 * them, so the order of events is the same every time. If all of them wait for ever, weft_run
 * prints what each is waiting for and the test fails with -EDEADLK. */
#define TASK_TEST(name, task, points, hint)   \
    static void as_task_##name(void *unused); \
    GRADED_TEST(name, task, points, hint)     \
    {                                         \
        run_on_one_worker(as_task_##name);    \
    }                                         \
    static void as_task_##name(void *unused __attribute__((unused)))

void run_on_one_worker(weft_fn body);

/* Lets the other tasks of this worker run until they have nothing left to do. */
void let_tasks_run(void);

#define A_MOMENT (2 * WEFT_MILLISECOND)

/* ---- One call at a time. These are for the body of a TASK_TEST. ---- */

typedef int (*operation)(int64_t arg);
typedef struct pending_call pending_call;

typedef enum caller_kind {
    A_TASK,
    A_SHARED_STACK_TASK,
    A_THREAD,
    CALLER_KINDS
} caller_kind;

#define FOR_EACH_KIND(kind) for (caller_kind kind = 0; note_kind(kind); kind++)
bool note_kind(caller_kind kind);

/* Has a new caller do op(arg), and returns once that has returned or is waiting. */
pending_call *start_call(caller_kind kind, operation op, int64_t arg);

/* The same, but the test fails unless the caller is parked, with no timer that would let it poll.
 */
pending_call *start_waiting(caller_kind kind, operation op, int64_t arg);

/* Lets it run first. */
bool is_waiting(pending_call *call);

/* For a thread. Returns once it has done what it can, and lets no task run meanwhile. */
void let_thread_run(pending_call *call);

/* For a task. It does not let the task run. */
void cancel_call(pending_call *call);

/* Waits for the call to return, frees it, and gives its result. */
int finish_call(pending_call *call);

/* op(deadline) must give -ETIMEDOUT, and not early, to every kind of caller. */
void check_times_out(operation op);

/* ---- Forcing a race. A plain thread is stopped the first time that it reaches a point. ---- */

typedef enum pause_point {
    NOWHERE,
    BEFORE_JOINING_A_LIST,   /* in weft_park_prepare */
    BEFORE_A_CONTENDED_LOCK, /* a weft__mutex that somebody else holds */
    AFTER_A_CONTENDED_LOCK,  /* it has just released such a lock */
    BEFORE_WAKING,           /* in weft__deliver */
    AFTER_WAKING,            /* in weft__deliver */
    AFTER_MUTEX_UNLOCK,      /* in weft_mutex_unlock */
} pause_point;

/* Returns once the thread is at that point, or else has returned or is waiting. */
pending_call *start_paused(pause_point point, operation op, int64_t arg);
void resume_call(pending_call *call);

/* For a thread from start_waiting: it stops if it reaches that point after it is woken. */
void pause_later(pending_call *call, pause_point point);

/* Two threads call `wait`, and `wake` comes while the second is at `point`. Both must return, with
 * no error. If the second looks and joins the list under one hold of the lock, they do. */
void check_no_wake_is_lost(pause_point point, operation wait, operation wake);

/* The waiter frees the object while `wake` has yet to return. Valgrind sees any later use. */
void check_destroy_after_wake(operation wait_and_destroy, operation wake);

/* ---- For a plain GRADED_TEST. ---- */

/* Runs op(0) to op(count - 1) at once, on three workers and on plain threads. Each must give 0. */
void run_crowd(int count, operation op);

/* In a child process, `body` runs as a task and must abort with weft__check_unused's message. */
void check_destroy_aborts(weft_fn body, const char *what);

/* `create` must give -ENOMEM whichever allocation fails. It ends by succeeding once. */
void check_create_without_memory(int (*create)(void));

#endif
