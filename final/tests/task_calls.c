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
    _Atomic pause_point pause_at, paused_at;

    pending_call *companion; /* finish_call finishes it too */
    weft_timer *far_timer;   /* see launch */
    weft_token finisher;
    atomic_bool one_is_ready; /* of the thread and finish_call; the second finds it set */
};

static __thread pending_call *this_threads_call;
static size_t far_timers;
bool slice_is_over;

void run_on_one_worker(weft_fn body)
{
    CHECK_OK(weft_run(1, body, NULL));
}

void let_tasks_run(void)
{
    for (int turn = 0; turn < 20; turn++)
        weft_yield();
}

void set_flag(void *flag)
{
    *(bool *)flag = true;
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
    pending_call *call = this_threads_call = arg;
    call->thread_id = test_thread_id();
    make_call(call);
    this_threads_call = NULL;
    if (atomic_exchange(&call->one_is_ready, true))
        CHECK_OK(weft_wake(call->finisher, 0));
    return NULL;
}

static void do_nothing(void *unused)
{
    (void)unused;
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
        /* While a plain thread lives, an idle weft_run keeps waking to see if it has gone, which
         * would hide a deadlock from the grader. With a timer pending it sleeps soundly. */
        weft_timers *timers = weft_timers_current();
        if (timers) {
            CHECK_OK(weft_timer_create(&call->far_timer, timers, do_nothing, NULL, NULL));
            CHECK_OK(weft_timer_start(call->far_timer, AN_HOUR));
            far_timers++;
        }
        CHECK_OK(pthread_create(&call->thread, NULL, make_call_on_thread, call));
        WAIT_UNTIL(call->thread_id);
    }
    return call;
}

void let_thread_run(pending_call *call)
{
    WAIT_UNTIL(call->returned || call->paused_at || thread_is_asleep(call->thread_id));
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
    bool has_timer = weft_timers_count(weft_timers_current()) > far_timers;
    if (call->task && (!call->waiter->reason || has_timer))
        FAIL("a call that should have parked until it is woken is yielding or sleeping in a loop");
    /* From here on, a pointer to the waiter's local variables points at something else. */
    if (kind == A_SHARED_STACK_TASK)
        finish_call(start_call(kind, overwrite_the_stack, 0x55));
    return call;
}

pending_call *start_timed(operation op, weft_time *deadline)
{
    for (weft_time patience = A_MOMENT;; patience *= 2) {
        *deadline = weft_after(patience);
        pending_call *call = start_call(A_TASK, op, *deadline);
        if (weft_now() < *deadline) {
            CHECK(!call->returned);
            return call;
        }
        CHECK_EQ(finish_call(call), -ETIMEDOUT); /* the machine was too slow */
    }
}

void block_until(weft_time deadline)
{
    while (weft_now() <= deadline)
        test_sleep_ns(A_MOMENT / 4);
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
        call->finisher = weft_park_prepare();
        if (atomic_exchange(&call->one_is_ready, true))
            weft_park_abandon();
        else
            CHECK_OK(weft_park("a plain thread's call"));
        CHECK_OK(pthread_join(call->thread, NULL));
        far_timers -= call->far_timer != NULL;
        weft_timer_destroy(call->far_timer);
    }
    if (call->companion)
        finish_call(call->companion);
    int result = call->result;
    free(call);
    return result;
}

int call_when_cancelled(operation op, int64_t arg)
{
    test_note("the caller is a task that has been cancelled");
    pending_call *call = launch(&(weft_task_options){.name = "call"}, NOWHERE, op, arg);
    cancel_call(call);
    return finish_call(call);
}

static operation checked_wait;

static int wait_shielded(weft_time deadline)
{
    test_note("the caller is a task that has been cancelled, but is shielded");
    weft_shield(true);
    int result = checked_wait(deadline);
    CHECK(weft_shield(false));
    return result;
}

static int wait_without_memory(weft_time deadline)
{
    test_note("there is no memory for the deadline's timer");
    fault_alloc(FAULT_EVERY);
    bool timers_need_memory = weft_sleep(1) == -ENOMEM;
    if (timers_need_memory)
        CHECK_EQ(checked_wait(deadline), -ENOMEM);
    fault_clear();
    return 0;
}

void check_gives_up(operation wait)
{
    FOR_EACH_KIND (kind) {
        CHECK_EQ(finish_call(start_call(kind, wait, 0)), -ETIMEDOUT);
        weft_time deadline = weft_after(A_MOMENT);
        CHECK_EQ(finish_call(start_call(kind, wait, deadline)), -ETIMEDOUT);
        CHECK_GE(weft_now(), deadline);
    }
    checked_wait = wait;
    CHECK_EQ(call_when_cancelled(wait, WEFT_NEVER), -ECANCELED);
    CHECK_EQ(call_when_cancelled(wait, weft_after(AN_HOUR)), -ECANCELED);
    CHECK_EQ(call_when_cancelled(wait_shielded, weft_after(A_MOMENT)), -ETIMEDOUT);
    finish_call(start_call(A_TASK, wait_without_memory, weft_after(AN_HOUR)));
    test_note("a waiter gives up");
}

void check_wake_stands(operation wait, operation wake)
{
    test_note("a waiter is woken, and then cancelled before it runs");
    pending_call *call = start_call(A_TASK, wait, weft_after(AN_HOUR));
    CHECK_GE(wake(0), 0);
    cancel_call(call);
    CHECK_GE(finish_call(call), 0);

    test_note("a waiter is woken in time, but does not run until after its deadline");
    weft_time deadline;
    call = start_timed(wait, &deadline);
    wake(0);
    bool in_time = weft_now() < deadline;
    block_until(deadline);
    int result = finish_call(call);
    if (in_time)
        CHECK_GE(result, 0);
}

void check_wakes_all(operation wait, operation wake, int result)
{
    enum {
        MANY = 300
    };
    pending_call *calls[MANY];
    size_t count = scaled(MANY, CALLER_KINDS);
    test_note("%zu are waiting", count);
    for (size_t i = 0; i < count; i++)
        calls[i] = start_waiting(i < CALLER_KINDS ? i : A_TASK, wait, WEFT_NEVER);
    CHECK_OK(wake(0));
    for (size_t i = 0; i < count; i++)
        CHECK_EQ(finish_call(calls[i]), result);
}

/* ---- Forcing a race. The linker sends calls from other files to the __wrap_ functions. ---- */

static bool stops_at(pause_point point)
{
    return this_threads_call && this_threads_call->pause_at == point;
}

static void reach(pause_point point)
{
    if (!stops_at(point))
        return;
    pending_call *call = this_threads_call;
    call->paused_at = point;
    WAIT_UNTIL(call->pause_at != point);
    call->paused_at = NOWHERE;
}

weft_token __real_weft_park_prepare(void);
void __real_weft__lock_contended(weft__mutex *lock);
void __real_weft__unlock_contended(weft__mutex *lock);
void __real_weft__deliver(weft__waiter *waiter, int result);
int __real_weft_mutex_unlock(weft_mutex *mutex);
weft_fiber *__real_weft_fiber_main(void);
int __real_weft_maybe_yield(void);

weft_token __wrap_weft_park_prepare(void)
{
    reach(BEFORE_JOINING_A_LIST);
    return __real_weft_park_prepare();
}

void __wrap_weft__lock_contended(weft__mutex *lock)
{
    reach(BEFORE_A_CONTENDED_LOCK);
    __real_weft__lock_contended(lock);
    /* A lock that was won by spinning would be released without a call that we can see. */
    if (stops_at(AFTER_A_CONTENDED_LOCK))
        lock->state = WEFT__CONTENDED;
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

weft_fiber *__wrap_weft_fiber_main(void)
{
    reach(FINDING_ITS_ID);
    return __real_weft_fiber_main();
}

int __wrap_weft_maybe_yield(void)
{
    if (slice_is_over)
        weft_yield();
    return __real_weft_maybe_yield();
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

void advance_call(pending_call *call, pause_point point)
{
    call->pause_at = point;
    WAIT_UNTIL(call->paused_at == NOWHERE || call->paused_at == point);
    is_waiting(call);
}

void resume_call(pending_call *call)
{
    advance_call(call, NOWHERE);
}

pending_call *start_contending(pause_point point, operation wait, operation op)
{
    test_note("other calls come just %s the object's lock",
              point == BEFORE_A_CONTENDED_LOCK ? "before one takes" : "as one releases");
    pending_call *holder = start_paused(BEFORE_JOINING_A_LIST, wait, 0);
    pending_call *call = start_paused(point, op, 0);
    call->companion = holder;
    resume_call(holder);
    is_waiting(call);
    return call;
}

void check_one_of_two_fails(pause_point point, operation wait, operation op, int error)
{
    pending_call *first = start_contending(point, wait, op);
    pending_call *second = start_call(A_THREAD, op, 0);
    resume_call(first);
    int first_result = finish_call(first), second_result = finish_call(second);
    if (first_result)
        CHECK_EQ(first_result, error);
    CHECK_EQ(second_result, first_result ? 0 : error);
}

int wake_a_joiner(operation wait, operation wake)
{
    test_note("the wake comes while a waiter has the object's lock, and is not yet in the list");
    pending_call *waiter = start_paused(BEFORE_JOINING_A_LIST, wait, WEFT_NEVER);
    pending_call *waker = start_call(A_THREAD, wake, 0);
    resume_call(waiter);
    CHECK_GE(finish_call(waker), 0);
    return finish_call(waiter);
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

static void expect_abort(void *body)
{
    (*(weft_fn *)body)(NULL);
    FAIL("destroy returned although somebody is waiting: it must abort");
}

static void run_body(void *body)
{
    CHECK_OK(weft_run(1, expect_abort, body));
}

void check_destroy_aborts(weft_fn body, const char *what)
{
    if (under_valgrind())
        return; /* it is slow, and has nothing to add to an abort */
    struct child_result child;
    run_in_child(&child, run_body, &body);
    CHECK_EQ(child.signal, SIGABRT);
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
