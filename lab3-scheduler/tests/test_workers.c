/* Task 3.2: a thread becomes a worker. The tests stand in for the worker's loop. */
#include <fenv.h>
#include <signal.h>

#include "scheduler_support.h"

static weft_scheduler *scheduler;

static void record_note(weft__worker *worker, weft__event event)
{
    CHECK_PTR_EQ(weft__here.worker, worker);
    record(event == WEFT__WORKER_STARTS ? "starts " : event == WEFT__WORKER_STOPS ? "stops" : "? ");
}

static void on_start(void *arg)
{
    CHECK_PTR_EQ(arg, &scheduler);
    record("on_start ");
    fesetround(FE_UPWARD);
}

static void on_stop(void *arg)
{
    CHECK_PTR_EQ(arg, &scheduler);
    record("on_stop ");
}

static void check_worker(weft__worker *worker)
{
    record("loop ");
    CHECK_PTR_EQ(worker, &scheduler->workers[0]);
    CHECK_PTR_EQ(weft_scheduler_current(), scheduler);
    CHECK_PTR_EQ(worker->scheduling, weft_fiber_current());
    CHECK(weft__fibers.yield_to_scheduler == weft_yield);
    fesetround(FE_DOWNWARD);
    weft__fp_load(&worker->fp_control);
    CHECK_EQ(fegetround(), FE_UPWARD);
}

GRADED_TEST(a_thread_is_a_worker_for_the_length_of_its_loop, "3.2", 3,
            "Follow the order in the stub's comment. The scheduling fiber is whichever is current, "
            "which need not be the thread's main fiber.")
{
    weft_scheduler_options options = {.workers = 1,
                                      .use_caller = true,
                                      .on_worker_start = on_start,
                                      .on_worker_stop = on_stop,
                                      .arg = &scheduler};
    stand_ins.on_note = record_note;
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    weft__work_as_caller(scheduler, check_worker);
    CHECK_STR_EQ(trace, "starts on_start loop on_stop stops");
    CHECK_NULL(weft_scheduler_current());
    destroy_without_stop(scheduler);
}

static char names[3][WEFT_NAME_SIZE];
static atomic_int working;
static int expected;

static void note_thread(weft__worker *worker)
{
    CHECK(thread_blocks(SIGINT));
    CHECK_EQ(weft_worker_index(), worker->index);
    working++;
    WAIT_UNTIL(working >= expected);
    test_sleep_ns(5 * WEFT_MILLISECOND); /* so that a join which does not wait is seen */
    weft__copy_name(names[worker->index], WEFT_NAME_SIZE, weft_thread_name(NULL));
}

static void start_and_join(weft_scheduler_options options)
{
    memset(names, 0, sizeof names);
    working = 0;
    expected = (int)options.workers - options.use_caller;
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    weft__join_workers(scheduler);
    CHECK_EQ(working, expected);
    CHECK_NE(names[2][0], '\0');
    test_note("joining again");
    destroy_without_stop(scheduler);
}

GRADED_TEST(every_worker_but_the_caller_gets_a_thread, "3.2", 2,
            "<weft/scheduler.h> gives the threads' names. A thread can be joined only once.")
{
    stand_ins.work = note_thread;
    start_and_join((weft_scheduler_options){.workers = 3});
    CHECK_STR_EQ(names[0], "weft-0");
    CHECK_STR_EQ(names[2], "weft-2");
    start_and_join((weft_scheduler_options){.workers = 3, .use_caller = true, .name = "pool"});
    CHECK_STR_EQ(names[0], "");
    CHECK_STR_EQ(names[1], "pool-1");
}

static int threads_left;

static int refuse_one_thread(void)
{
    if (threads_left-- != 0)
        return 0;
    test_sleep_ns(20 * WEFT_MILLISECOND); /* the earlier ones have time to get ahead */
    return -EAGAIN;
}

static void must_not_work(weft__worker *worker)
{
    FAIL("worker %u began to work, though another thread could not be started", worker->index);
}

GRADED_TEST(the_workers_start_all_or_none, "3.2", 2,
            "A thread must not become a worker until it knows that all have started. What could "
            "it wait on, and which field could tell it that one has not?")
{
    stand_ins.work = must_not_work;
    stand_ins.before_thread = refuse_one_thread;
    for (int started = 0; started < 3; started++) {
        test_note("%d of 3 threads have started when one fails", started);
        threads_left = started;
        CHECK_EQ(weft_scheduler_create(&scheduler, &(weft_scheduler_options){.workers = 3}),
                 -EAGAIN);
    }
}
