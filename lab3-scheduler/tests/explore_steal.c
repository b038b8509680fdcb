/* Task 3.6: workers rob each other. explore_runq.c has thieves at a bare queue. */
#include "scheduler_scenarios.h"

static weft_scheduler *scheduler;
static int runs[3], jobs;
static atomic_int tasks_done;

static void run_once(void *count)
{
    CHECK_EQ(++*(int *)count, 1);
    count_one(&tasks_done);
}

/* Submits to any worker, as if placement had chosen this one every time. */
static void place_jobs_on(weft__worker *victim)
{
    for (int i = 0; i < jobs; i++) {
        weft__job *job;
        CHECK(weft__submit_begin(scheduler));
        weft_work work = {.fn = run_once, .arg = &runs[i]};
        CHECK_OK(weft__job_create(&job, scheduler, WEFT_ANY_WORKER, &work));
        weft__enqueue(victim, job);
        weft__notify(victim);
        weft__submit_end(scheduler);
    }
}

static void place_jobs_and_block(void *unused)
{
    (void)unused;
    place_jobs_on(weft__here.worker);
    WAIT_UNTIL(count_of(&tasks_done) == jobs);
}

GRADED_EXPLORED_TEST(two_thieves_race_for_one_job, "3.6", 1,
                     "The other thief may get there first. And do two "
                     "thieves share a variable of yours?",
                     .schedules = 100)
{
    jobs = 1 + choose(3);
    bool victim_is_caller = choose(2), stops_at_once = choose(2);
    int victim = choose(MOST_WORKERS);
    scheduler = scheduler_with(
        (weft_scheduler_options){.workers = MOST_WORKERS, .use_caller = victim_is_caller});
    if (victim_is_caller)
        place_jobs_on(&scheduler->workers[0]);
    else
        CHECK_OK(weft_scheduler_submit(scheduler, victim, place_jobs_and_block, NULL));
    if (!stops_at_once)
        WAIT_UNTIL(count_of(&tasks_done) == jobs);
    weft_scheduler_destroy(scheduler);
    CHECK_EQ(count_of(&tasks_done), jobs);
}
