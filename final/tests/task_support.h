/* What the tests in task_*.c share: starting a call that may wait, and looking at it meanwhile.
 * They take one step at a time. The races are in explore_*.c. */
#ifndef TASK_SUPPORT_H
#define TASK_SUPPORT_H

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

/* ---- For a plain GRADED_TEST. ---- */

/* In a child process, `body` runs as a task and must abort with a message that names `what`. */
void check_destroy_aborts(weft_fn body, const char *what);

/* `create` must give -ENOMEM whichever allocation fails. It ends by succeeding once. */
void check_create_without_memory(int (*create)(void));

#endif
