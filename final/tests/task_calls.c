#include "task_calls.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "waiting.h"

struct pending_call {
    operation op;
    int64_t arg;
    int result;
    atomic_bool returned;

    weft_task *task; /* NULL for a thread */
    weft__waiter *waiter;

    pthread_t thread;
    _Atomic pid_t thread_id;
    _Atomic pause_point pause_at;
    atomic_bool paused, resumed;
};

static __thread pending_call *this_threads_call;

void run_on_one_worker(weft_fn body)
{
    CHECK_OK(weft_run(1, body, NULL));
}

void let_tasks_run(void)
{
    for (int turn = 0; turn < 20; turn++)
        weft_yield();
}

bool note_kind(caller_kind kind)
{
    static const char *const names[] = {"a task", "a task on a shared stack", "a plain thread"};
    if (kind < CALLER_KINDS)
        test_note("the waiter is %s", names[kind]);
    return kind < CALLER_KINDS;
}

static void *make_call(void *arg)
{
    pending_call *call = arg;
    call->waiter = weft__waiter_self();
    call->result = call->op(call->arg);
    call->returned = true;
    return NULL;
}

static void *make_call_on_thread(void *arg)
{
    this_threads_call = arg;
    this_threads_call->thread_id = test_thread_id();
    return make_call(arg);
}

/* With `options` NULL, the caller is a thread. */
static pending_call *launch(const weft_task_options *options, pause_point point, operation op,
                            int64_t arg)
{
    pending_call *call = malloc(sizeof *call);
    CHECK_NOT_NULL(call);
    *call = (pending_call){.op = op, .arg = arg, .pause_at = point};
    if (options) {
        CHECK_OK(weft_spawn(&call->task, make_call, call, options));
    } else {
        CHECK_OK(pthread_create(&call->thread, NULL, make_call_on_thread, call));
        WAIT_UNTIL(call->thread_id);
    }
    return call;
}

void let_thread_run(pending_call *call)
{
    WAIT_UNTIL(call->returned || call->paused || thread_is_asleep(call->thread_id));
}

bool is_waiting(pending_call *call)
{
    let_tasks_run();
    if (!call->task)
        let_thread_run(call);
    return !call->returned;
}

pending_call *start_call(caller_kind kind, operation op, int64_t arg)
{
    weft_task_options options = {
        .name = "call", .pinned = true, .shared_stack = kind == A_SHARED_STACK_TASK};
    pending_call *call = launch(kind == A_THREAD ? NULL : &options, NOWHERE, op, arg);
    is_waiting(call);
    return call;
}

static int overwrite_the_stack(int64_t byte)
{
    volatile char junk[2048];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = (char)byte;
    return 0;
}

pending_call *start_waiting(caller_kind kind, operation op, int64_t arg)
{
    pending_call *call = start_call(kind, op, arg);
    if (call->returned)
        FAIL("a call that should have waited returned %d", call->result);
    if (call->task && (!call->waiter->reason || weft_timers_count(weft_timers_current()) > 0))
        FAIL("a call that should have parked until it is woken is yielding or sleeping in a loop");
    /* From here on, a pointer to the waiter's local variables points at something else. */
    if (kind == A_SHARED_STACK_TASK)
        finish_call(start_call(kind, overwrite_the_stack, 0x55));
    return call;
}

void cancel_call(pending_call *call)
{
    weft_cancel(call->task);
}

int finish_call(pending_call *call)
{
    if (call->task) {
        CHECK_OK(weft_join(call->task, NULL));
    } else {
        while (!call->returned)
            CHECK_OK(weft_sleep(100 * WEFT_MICROSECOND));
        CHECK_OK(pthread_join(call->thread, NULL));
    }
    int result = call->result;
    free(call);
    return result;
}

void check_times_out(operation op)
{
    FOR_EACH_KIND (kind) {
        CHECK_EQ(finish_call(start_call(kind, op, 0)), -ETIMEDOUT);
        weft_time deadline = weft_after(5 * A_MOMENT);
        CHECK_EQ(finish_call(start_call(kind, op, deadline)), -ETIMEDOUT);
        CHECK_GE(weft_now(), deadline);
    }
}

/* ---- Forcing a race. The linker sends calls from other files to the __wrap_ functions. ---- */

static void reach(pause_point point)
{
    pending_call *call = this_threads_call;
    if (!call || call->pause_at != point || call->resumed)
        return;
    call->paused = true;
    WAIT_UNTIL(call->resumed);
    call->paused = false;
}

weft_token __real_weft_park_prepare(void);
void __real_weft__lock_contended(weft__mutex *lock);
void __real_weft__unlock_contended(weft__mutex *lock);
void __real_weft__deliver(weft__waiter *waiter, int result);
int __real_weft_mutex_unlock(weft_mutex *mutex);

weft_token __wrap_weft_park_prepare(void)
{
    reach(BEFORE_JOINING_A_LIST);
    return __real_weft_park_prepare();
}

void __wrap_weft__lock_contended(weft__mutex *lock)
{
    reach(BEFORE_A_CONTENDED_LOCK);
    __real_weft__lock_contended(lock);
}

void __wrap_weft__unlock_contended(weft__mutex *lock)
{
    __real_weft__unlock_contended(lock);
    reach(AFTER_A_CONTENDED_LOCK);
}

void __wrap_weft__deliver(weft__waiter *waiter, int result)
{
    reach(BEFORE_WAKING);
    __real_weft__deliver(waiter, result);
    reach(AFTER_WAKING);
}

int __wrap_weft_mutex_unlock(weft_mutex *mutex)
{
    int result = __real_weft_mutex_unlock(mutex);
    reach(AFTER_MUTEX_UNLOCK);
    return result;
}

pending_call *start_paused(pause_point point, operation op, int64_t arg)
{
    pending_call *call = launch(NULL, point, op, arg);
    is_waiting(call);
    return call;
}

void pause_later(pending_call *call, pause_point point)
{
    call->pause_at = point;
}

void resume_call(pending_call *call)
{
    call->resumed = true;
    WAIT_UNTIL(!call->paused);
    is_waiting(call);
}

void check_no_wake_is_lost(pause_point point, operation wait, operation wake)
{
    test_note("the wake comes just %s the object's lock",
              point == BEFORE_A_CONTENDED_LOCK ? "before a waiter takes" : "as a waiter releases");
    /* The first stops with the lock held, only so that the second finds it contended. */
    pending_call *first = start_paused(BEFORE_JOINING_A_LIST, wait, WEFT_NEVER);
    pending_call *second = start_paused(point, wait, WEFT_NEVER);
    resume_call(first);
    is_waiting(second);
    wake(0);
    is_waiting(first);
    resume_call(second);
    CHECK_GE(finish_call(first), 0);
    CHECK_GE(finish_call(second), 0);
}

void check_destroy_after_wake(operation wait_and_destroy, operation wake)
{
    pending_call *waiter = start_waiting(A_THREAD, wait_and_destroy, 0);
    pending_call *waker = start_paused(AFTER_WAKING, wake, 0);
    is_waiting(waiter);
    resume_call(waker);
    CHECK_OK(finish_call(waker));
    CHECK_OK(finish_call(waiter));
}

void run_crowd(int count, operation op)
{
    pending_call *calls[count];
    weft_task_options options = {.pinned = true};
    CHECK_OK(weft_scheduler_create(&options.scheduler, &(weft_scheduler_options){.workers = 3}));
    for (int i = 0; i < count; i++) {
        options.worker = (unsigned)i % 3;
        options.shared_stack = i % 4 == 2;
        calls[i] = launch(i % 4 == 3 ? NULL : &options, NOWHERE, op, i);
    }
    for (int i = 0; i < count; i++)
        CHECK_OK(finish_call(calls[i]));
    weft_scheduler_destroy(options.scheduler);
}

static void run_body(void *body)
{
    run_on_one_worker(*(weft_fn *)body);
}

void check_destroy_aborts(weft_fn body, const char *what)
{
    struct child_result child;
    run_in_child(&child, run_body, &body);
    CHECK_EQ(child.signal, SIGABRT);
    CHECK_CONTAINS(child.output, "somebody is waiting on");
    CHECK_CONTAINS(child.output, what);
}

void check_create_without_memory(int (*create)(void))
{
    for (unsigned nth = 1;; nth++) {
        fault_alloc(nth);
        int result = create();
        bool failed = fault_clear();
        CHECK_EQ(result, failed ? -ENOMEM : 0);
        if (!failed)
            return;
    }
}
