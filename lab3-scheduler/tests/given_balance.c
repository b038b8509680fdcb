/* The given code that decides who steals, and when. No points. */
#include "scheduler_support.h"

static weft_scheduler *scheduler;

/* A watcher that wakes to an empty queue gets a long task a moment later. */
static struct gate late_gate;
static atomic_int distracted = -1;
static atomic_bool may_distract;
static __thread bool distract_at_next_poll;

void __real_weft__poll_if_due(weft__worker *worker);

void __wrap_weft__poll_if_due(weft__worker *worker)
{
    if (distract_at_next_poll && distracted < 0) {
        distracted = (int)worker->index;
        CHECK_OK(weft_scheduler_submit(scheduler, distracted, stand_at_gate, &late_gate));
    }
    __real_weft__poll_if_due(worker);
}

static void notice_watcher(weft__worker *worker)
{
    distract_at_next_poll = may_distract && worker->scheduler->watcher == worker;
}

TEST(a_watcher_that_gets_busy_is_replaced)
{
    struct gate gate = {0};
    probes[1].after_dispatch = probes[2].after_dispatch = notice_watcher;
    scheduler = threads_only(3);
    block_worker(scheduler, 0, &gate);
    wait_until_worker_sleeps(1);
    wait_until_worker_sleeps(2);
    may_distract = true;
    place_on(scheduler, 0, count_task, NULL);
    WAIT_UNTIL(tasks_done == 1);
    CHECK_GT(distracted, 0);
    gate.open = late_gate.open = true;
    weft_scheduler_destroy(scheduler);
}

TEST(a_job_left_with_the_absent_caller_is_stolen)
{
    scheduler = caller_and_threads(1);
    place_on(scheduler, 0, expect_worker, &(int){1});
    WAIT_UNTIL(tasks_done == 1);
    weft_scheduler_destroy(scheduler);
}

static weft_token resident;

static void reside(void *unused)
{
    resident = weft_park_prepare();
    count_task(unused);
    CHECK_OK(weft_park("the end of the test"));
}

TEST(a_stuck_worker_is_robbed_though_the_load_is_even)
{
    struct gate gate = {0};
    scheduler = threads_only(2);
    CHECK_OK(weft_scheduler_submit(scheduler, 1, reside, NULL));
    WAIT_UNTIL(tasks_done == 1);
    block_worker(scheduler, 0, &gate);
    place_on(scheduler, 0, expect_worker, &(int){1});
    WAIT_UNTIL(tasks_done == 2);
    gate.open = true;
    CHECK_OK(weft_wake(resident, 0));
    weft_scheduler_destroy(scheduler);
}
