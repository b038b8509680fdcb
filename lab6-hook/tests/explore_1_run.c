/* Task 6.1: weft_run, with work on another worker and beside another thread's run. */
#include "explore_support.h"

#include <weft/blocking.h>

typedef struct run {
    weft_scheduler_options options;
    bool hooks_were_on, uses_a_helper;
    int jobs_done; /* plain, so weft_run has to order it before its return */
} run;

static void do_the_job(void *arg)
{
    ((run *)arg)->jobs_done++;
}

static void work_late(void *arg)
{
    CHECK(weft_hooks_active());
    CHECK_OK(weft_sleep(A_MOMENT));
    if (((run *)arg)->uses_a_helper)
        CHECK_OK(weft_blocking(do_the_job, arg));
    else
        do_the_job(arg);
}

static void hand_on_to_the_last_worker(void *arg)
{
    int workers = (int)((run *)arg)->options.workers;
    CHECK(weft_hooks_active());
    CHECK_EQ(weft_worker_index(), 0);
    CHECK_EQ(weft_scheduler_workers(weft_scheduler_current()), workers);
    CHECK_OK(weft_scheduler_submit(weft_scheduler_current(), workers - 1, work_late, arg));
}

static void run_and_check(void *arg)
{
    run *own = arg;
    weft_hooks_enable(own->hooks_were_on);
    CHECK_OK(weft_run_with(&own->options, hand_on_to_the_last_worker, own));
    CHECK_EQ(own->jobs_done, 1);
    CHECK_EQ(weft_hooks_enabled(), own->hooks_were_on);
}

GRADED_EXPLORED_TEST(
    run_outlasts_the_other_worker, "6.1", 1,
    "A task on another worker may start a helper thread long after fn has ended. What has to be "
    "over before you stop the helpers, and before you return?",
    .schedules = 100)
{
    run_and_check(
        &(run){.options.workers = 2, .hooks_were_on = by_chance(), .uses_a_helper = true});
}

GRADED_EXPLORED_TEST(
    runs_on_two_threads_share_nothing, "6.1", 1,
    "Two threads call weft_run at once. Is anything that belongs to one call in a static variable?")
{
    run one = {.options.workers = 1, .hooks_were_on = true, .uses_a_helper = by_chance()};
    run other = {.options.workers = 2, .hooks_were_on = false, .uses_a_helper = by_chance()};
    int thread = explore_start("other run", run_and_check, &other);
    run_and_check(&one);
    explore_join(thread);
}
