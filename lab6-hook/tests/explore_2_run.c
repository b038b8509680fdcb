/* Task 6.2: weft_run, with work on another worker and beside another thread's run. */
#include "explore_support.h"

typedef struct run {
    weft_scheduler_options options;
    bool hooks_were_on;
    int jobs_done; /* plain, so weft_run has to order it before its return */
} run;

static void work_late(void *arg)
{
    CHECK(weft_hooks_active());
    CHECK_OK(weft_sleep(A_MOMENT));
    ((run *)arg)->jobs_done++;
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
    run_outlasts_the_other_worker, "6.2", 1,
    "A task on another worker may go on long after fn has ended. What has to be over before you "
    "return?",
    .schedules = 100)
{
    run_and_check(&(run){.options.workers = 2, .hooks_were_on = by_chance()});
}

GRADED_EXPLORED_TEST(
    runs_on_two_threads_share_nothing, "6.2", 1,
    "Two threads call weft_run at once. Is anything that belongs to one call in a static variable?")
{
    run one = {.options.workers = 1, .hooks_were_on = true};
    run other = {.options.workers = 2, .hooks_were_on = false};
    int thread = explore_start("other run", run_and_check, &other);
    run_and_check(&one);
    explore_join(thread);
}
