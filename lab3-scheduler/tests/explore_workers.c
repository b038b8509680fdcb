/* Task 3.2: several threads join the workers at once. */
#include "scheduler_scenarios.h"

static weft_scheduler *scheduler;
static bool has_worked[2];

static void work_once(weft__worker *worker)
{
    has_worked[worker->index] = true;
}

static void joiner(void)
{
    weft__join_workers(scheduler);
    CHECK(has_worked[0] && has_worked[1]);
}

GRADED_EXPLORED_TEST(each_of_two_joins_waits_for_every_thread, "3.2", 1,
                     "Only one of them may join a thread, but the other must wait for it too.",
                     .schedules = 50)
{
    stand_ins.work = work_once;
    scheduler = scheduler_with((weft_scheduler_options){.workers = 2});
    EXPLORE_TOGETHER(joiner, joiner);
    destroy_without_stop(scheduler);
}
