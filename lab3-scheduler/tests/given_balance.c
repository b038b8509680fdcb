/* When the policy lets a job be stolen. No points. */
#include "scheduler_support.h"

static weft_scheduler *scheduler;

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
