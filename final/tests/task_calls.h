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

/* A task for weft_go that sets a bool, to show that other tasks have run. */
void set_flag(void *flag);

/* While this is set, weft_maybe_yield always yields. */
extern bool slice_is_over;

#define A_MOMENT (2 * WEFT_MILLISECOND)
#define AN_HOUR (3600 * WEFT_SECOND)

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

/* Has a new task do op(*deadline), and returns while it is waiting. The deadline is a moment away,
 * and cannot end the wait until you let tasks run. */
pending_call *start_timed(operation op, weft_time *deadline);

/* Lets no task run meanwhile. */
void block_until(weft_time deadline);

/* Lets it run first. */
bool is_waiting(pending_call *call);

/* For a thread. Returns once it has done what it can, and lets no task run meanwhile. */
void let_thread_run(pending_call *call);

/* For a task. It does not let the task run. */
void cancel_call(pending_call *call);

/* Waits for the call to return, frees it, and gives its result. */
int finish_call(pending_call *call);

/* What op(arg) gives in a task that has been cancelled. */
int call_when_cancelled(operation op, int64_t arg);

/* wait(deadline), which nobody wakes, must time out, and not early, for every kind of caller. In a
 * task it must also pass on -ECANCELED, unless shielded, and -ENOMEM. */
void check_gives_up(operation wait);

/* A wait that `wake` has won must not fail, even if it is cancelled or too late when it resumes. */
void check_wake_stands(operation wait, operation wake);

/* One `wake` must end many waits, of every kind of caller, with `result`. */
void check_wakes_all(operation wait, operation wake, int result);

/* ---- Forcing a race. A plain thread is stopped the first time that it reaches a point. ---- */

typedef enum pause_point {
    NOWHERE,
    BEFORE_JOINING_A_LIST,   /* in weft_park_prepare */
    BEFORE_A_CONTENDED_LOCK, /* a weft__mutex that somebody else holds */
    AFTER_A_CONTENDED_LOCK,  /* it has just released such a lock */
    BEFORE_WAKING,           /* in weft__deliver */
    AFTER_WAKING,            /* in weft__deliver */
    AFTER_MUTEX_UNLOCK,      /* in weft_mutex_unlock */
    FINDING_ITS_ID,          /* in weft__caller_id */
} pause_point;

/* Returns once the thread is at that point, or else has returned or is waiting. */
pending_call *start_paused(pause_point point, operation op, int64_t arg);
void resume_call(pending_call *call);

/* For a thread from start_waiting: it stops if it reaches that point after it is woken. */
void pause_later(pending_call *call, pause_point point);

/* For a thread from start_paused: it goes on, and stops again if it reaches another point. */
void advance_call(pending_call *call, pause_point point);

/* start_paused for op(0), at one of the two points that need a contended lock. wait(0), which has
 * to time out, is what holds the lock at first. */
pending_call *start_contending(pause_point point, operation wait, operation op);

/* `op` is called while another call of it is at `point`. One must give 0, and the other `error`. */
void check_one_of_two_fails(pause_point point, operation wait, operation op, int error);

/* `wake` must not fail when it comes as a waiter is joining the list. Gives the waiter's result. */
int wake_a_joiner(operation wait, operation wake);

/* Two threads call `wait`, and `wake` comes while the second is at `point`. Both must return, with
 * no error. If the second looks and joins the list under one hold of the lock, they do. */
void check_no_wake_is_lost(pause_point point, operation wait, operation wake);

/* The waiter frees the object while `wake` has yet to return. Valgrind sees any later use. */
void check_destroy_after_wake(operation wait_and_destroy, operation wake);

/* ---- For a plain GRADED_TEST. ---- */

/* Runs op(0) to op(count - 1) at once, on three workers and on plain threads. Each must give 0. */
void run_crowd(int count, operation op);

/* In a child process, `body` runs as a task and must abort with a message that names `what`. */
void check_destroy_aborts(weft_fn body, const char *what);

/* `create` must give -ENOMEM whichever allocation fails. It ends by succeeding once. */
void check_create_without_memory(int (*create)(void));

#endif
