#include <string.h>

#include "scheduler_support.h"
#include "submission.h"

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

void place_on(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg)
{
    weft__job *job;
    CHECK(weft__visit_begin(scheduler));
    CHECK_OK(weft__job_create(&job, scheduler, WEFT_ANY_WORKER, fn, arg));
    weft__enqueue(&scheduler->workers[worker], job);
    weft__notify(&scheduler->workers[worker]);
    weft__visit_end(scheduler);
}

void block_worker(weft_scheduler *scheduler, int worker, struct gate *gate)
{
    CHECK_OK(weft_scheduler_submit(scheduler, worker, stand_at_gate, gate));
    WAIT_UNTIL(gate->entered);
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
