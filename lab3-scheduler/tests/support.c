#include <signal.h>
#include <string.h>

#include "scheduler_support.h"
#include "sys.h"

char trace[256];
atomic_int tasks_done;

void record(void *text)
{
    size_t used = strlen(trace), length = strlen(text);
    if (used + length >= sizeof trace)
        FAIL("tasks ran too often: %s...", trace);
    memcpy(trace + used, text, length + 1);
}

void record_and_yield_twice(void *text)
{
    record(text);
    weft_yield();
    record(text);
    weft_yield();
    record(text);
}

void count_task(void *unused)
{
    (void)unused;
    tasks_done++;
}

void stand_at_gate(void *arg)
{
    struct gate *gate = arg;
    gate->entered = true;
    WAIT_UNTIL(gate->open);
}

void expect_worker(void *index)
{
    CHECK_EQ(weft_worker_index(), *(int *)index);
    tasks_done++;
}

void queue_task(weft_scheduler *scheduler, weft_fn fn, void *arg)
{
    weft__job *job;
    CHECK(weft__submit_begin(scheduler));
    CHECK_OK(weft__job_create(&job, scheduler, 0, &(weft_work){.fn = fn, .arg = arg}));
    weft__enqueue(&scheduler->workers[0], job);
    weft__submit_end(scheduler);
}

void place_on(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg)
{
    weft__job *job;
    CHECK(weft__submit_begin(scheduler));
    CHECK_OK(
        weft__job_create(&job, scheduler, WEFT_ANY_WORKER, &(weft_work){.fn = fn, .arg = arg}));
    weft__enqueue(&scheduler->workers[worker], job);
    weft__notify(&scheduler->workers[worker]);
    weft__submit_end(scheduler);
}

void block_worker(weft_scheduler *scheduler, int worker, struct gate *gate)
{
    CHECK_OK(weft_scheduler_submit(scheduler, worker, stand_at_gate, gate));
    WAIT_UNTIL(gate->entered);
}

bool thread_blocks(int signal)
{
    uint64_t mask = 0;
    CHECK_OK(WEFT__SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask));
    return mask >> (signal - 1) & 1;
}

weft_thread *start_thread(weft_fn fn, void *arg)
{
    weft_thread *thread;
    CHECK_OK(weft_thread_create(&thread, fn, arg, NULL));
    return thread;
}

void on_other_thread(weft_fn fn, void *arg)
{
    CHECK_OK(weft_thread_join(start_thread(fn, arg)));
}

void submit_count_task(void *scheduler)
{
    CHECK_OK(weft_scheduler_submit(scheduler, 0, count_task, NULL));
}

static atomic_int stops_begun, stops_ended;

static void stop(void *scheduler)
{
    stops_begun++;
    CHECK_OK(weft_scheduler_stop(scheduler));
    stops_ended++;
}

weft_thread *begin_stop(weft_scheduler *scheduler)
{
    int before = stops_begun;
    weft_thread *thread = start_thread(stop, scheduler);
    WAIT_UNTIL(stops_begun > before);
    WAIT_UNTIL(stops_ended > 0 || thread_is_asleep(weft_thread_id(thread)));
    if (stops_ended > 0)
        FAIL("weft_scheduler_stop returned while there was still work to do");
    return thread;
}

struct probe probes[MAX_PROBES];

static void probe_wait(weft__driver *driver, weft_time deadline)
{
    struct probe *probe = &probes[driver->worker->index];
    if (deadline == 0)
        return;
    probe->thread_id = test_thread_id();
    probe->deadline = deadline;
    probe->waits++;
    if (probe->instead_of_wait)
        probe->instead_of_wait(driver->worker);
    else
        weft_basic_driver.wait(driver, deadline);
}

static void probe_dispatch(weft__driver *driver)
{
    weft__worker *worker = driver->worker;
    struct probe *probe = &probes[worker->index];
    if (probe->event_happened && atomic_exchange(&probe->event_registered, false)) {
        probe->job = (weft__job){.fn = count_task, .borrowed = true};
        weft__enqueue(worker, &probe->job);
    }
    if (probe->after_dispatch)
        probe->after_dispatch(worker);
}

static bool probe_pending(weft__driver *driver)
{
    return probes[driver->worker->index].event_registered;
}

weft_driver probe_driver;

__attribute__((constructor)) static void extend_the_basic_driver(void)
{
    probe_driver = weft_basic_driver;
    probe_driver.extends = &weft_basic_driver;
    probe_driver.wait = probe_wait;
    probe_driver.dispatch = probe_dispatch;
    probe_driver.pending = probe_pending;
}

static weft_scheduler *create(unsigned workers, bool use_caller)
{
    const weft_driver *driver = workers <= MAX_PROBES ? &probe_driver : &weft_basic_driver;
    weft_scheduler_options options = {
        .workers = workers, .use_caller = use_caller, .driver = driver};
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    return scheduler;
}

weft_scheduler *caller_and_threads(unsigned threads)
{
    return create(threads + 1, true);
}

weft_scheduler *threads_only(unsigned threads)
{
    return create(threads, false);
}

weft_scheduler *without_threads(unsigned workers, bool use_caller)
{
    stand_ins.no_threads = true;
    weft_scheduler *scheduler = create(workers, use_caller);
    stand_ins.no_threads = false;
    return scheduler;
}

void wait_until_worker_sleeps(unsigned index)
{
    WAIT_UNTIL(probes[index].waits > 0);
    wait_until_asleep(probes[index].thread_id);
}
