/* Where the final stage attaches to the scheduler. You need none of this for lab 3.
 * Each function does little or nothing until final's definition replaces the weak one in
 * extension.c. */
#ifndef WEFT__EXTENSION_H
#define WEFT__EXTENSION_H

#include <pthread.h>

#include "driver.h"
#include "fiber_internal.h"
#include "job.h"

typedef struct weft__task weft__task;

/* Bit n - 1 stands for signal n, as in the kernel. */
typedef uint64_t weft__signal_set;

/* What final keeps in each task. */
typedef struct weft__task_extension {
    struct weft_task *handle;
    struct weft__locals *locals, *key_values; /* of weft_local keys, and of pthread keys */
    struct weft__saved_stack *saved; /* a shared stack's contents, while another task has it */
    struct weft__table_entry *table_entry; /* while it waits for a hooked lock */
    struct weft__once_frame *once;         /* while it is in pthread_once */
    bool used;      /* call weft__on_task_end, and reset the name for the next */
    bool dedicated; /* made by weft__special_create, so not for the pool */
} weft__task_extension;

/* weft_run's first task, which signals interrupt as they would the main thread. */
struct weft__first_task {
    uint64_t id; /* its fiber's; 0 if there is none */
    weft__task *task;
    atomic_int wait; /* what kind of hooked wait it is in, if any */
    atomic_bool interrupted;
    bool mask_changed; /* since it last started a task */
};

/* And in each worker. */
typedef struct weft__worker_extension {
    atomic_uint observed; /* not 0: call the two weft__observe functions */
    atomic_bool held;
    struct weft__trace *trace;
    atomic_int thread_id;
    void *cpus_before;

    uint64_t slice_turn;
    unsigned free_calls;
    weft_time slice_began, trying_since;

    _Atomic(weft__worker *) next_for_handlers;

    weft_fiber *shared_stack;
    weft__task *occupant;
    size_t sharers;

    _Atomic uint64_t stalled_at_turn;
    uint64_t quiet_turn;
    weft_time quiet_since, next_check;

    uint64_t watchdog_turn;
    weft_time watchdog_since;

    _Atomic pthread_t pthread;
    _Atomic weft__signal_set signals_sent; /* to this thread, which has yet to let them in */
    atomic_bool has_signal_work;
    struct weft__first_task first_task; /* worker 0's */
    struct weft__saved_state *callers_state;
} weft__worker_extension;

/* How many a scheduler gets when its options do not say. */
unsigned weft__default_workers(void);

void weft__on_worker_start(weft__worker *worker);
void weft__on_worker_stop(weft__worker *worker);

/* On the first task that a worker starts, before its function. */
void weft__on_first_task(weft__task *task);

/* Before the driver's events are turned into jobs. */
void weft__on_dispatch(weft__worker *worker);

/* Before a new task is queued on a scheduler that has several workers. */
void weft__on_placing_task(void);

/* Takes the place of weft__suspend_and_look while weft__here.changed_state is not 0. */
WEFT__NOINLINE int weft__suspend_with_state(weft__task *task);

/* Round the driver's wait. The first returns the latest time at which the wait may end. */
weft_time weft__on_sleep(weft__worker *worker);
void weft__on_wake(weft__worker *worker);

/* At the end of a task's turn; true sends it to the scheduling fiber, which calls the second. */
WEFT__NOINLINE bool weft__observe_turn(weft__worker *worker);
void weft__observe_loop(weft__worker *worker);

/* On the task itself, after its function has returned. */
WEFT__NOINLINE void weft__on_task_end(weft__task *task);

/* For `special` jobs, on the scheduling fiber. The first two fail if there is no memory. */
weft__task *weft__special_create(weft__worker *worker, const weft__job *job);
bool weft__special_enter(weft__task *task);
void weft__special_destroy(weft__task *task);

/* For the mutex of a semaphore that the scheduler posts: a task must not give way for it. */
void weft__never_park_on(pthread_mutex_t *mutex);

#endif
