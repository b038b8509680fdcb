/* Task 3.6: a worker falls asleep while others bring it work. A lost wake-up shows as a deadlock.
 */
#include "scheduler_scenarios.h"

static weft_scheduler *scheduler;
static atomic_int tasks_done;

static void count_task(void *unused)
{
    (void)unused;
    count_one(&tasks_done);
}

static weft_time deadline;

static weft_time give_deadline(weft__worker *worker)
{
    (void)worker;
    return deadline;
}

enum {
    ROUNDS = 8
};
static atomic_int rounds_begun;

/* One job in each round, so that no later wake makes up for a lost one. */
static void submitter(void *goes_second)
{
    for (int round = 0; round < ROUNDS; round++) {
        WAIT_UNTIL(count_of(&rounds_begun) > round);
        if (((bool *)goes_second)[round])
            let_others_go_first();
        CHECK_OK(weft_scheduler_submit(scheduler, 0, count_task, NULL));
    }
}

GRADED_EXPLORED_TEST(a_job_just_before_the_sleep_is_not_missed, "3.6", 2,
                     "The submitter queues and then reads `sleeping`. In which order must the "
                     "worker take its own two steps, so that at least one of them sees the other?",
                     .schedules = 200)
{
    static bool goes_second[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        goes_second[round] = choose(3);
    stand_ins.sleep_until = give_deadline;
    bool may_time_out = choose(4) == 0;
    scheduler = scheduler_with((weft_scheduler_options){.workers = 1, .use_caller = true});
    weft__worker *worker = &scheduler->workers[0];
    explore_start("submitter", submitter, goes_second);
    for (int round = 0; round < ROUNDS; round++) {
        deadline = may_time_out ? weft_after(WEFT_MILLISECOND) : WEFT_NEVER;
        count_one(&rounds_begun);
        for (; count_of(&tasks_done) == round; deadline = WEFT_NEVER) {
            weft__sleep(worker);
            CHECK(!worker->sleeping);
            CHECK_OK(weft_scheduler_run_ready(scheduler));
        }
    }
    weft_scheduler_destroy(scheduler);
}

static atomic_int wakes, true_tickles;

static void count_wake(weft__driver *driver)
{
    count_one(&wakes);
    weft_basic_driver.wake(driver);
}

static void sleeper(void *worker)
{
    weft__sleep(worker);
}

static void tickler(void)
{
    if (weft__tickle(&scheduler->workers[0]))
        count_one(&true_tickles);
}

GRADED_EXPLORED_TEST(one_sleep_gets_one_wake, "3.6", 1,
                     "Two threads may both read `sleeping` as true. Reading and clearing must be "
                     "one step.",
                     .schedules = 120)
{
    static weft_driver driver;
    driver = weft_basic_driver;
    driver.wake = count_wake;
    stand_ins.sleep_until = give_deadline;
    bool is_asleep_first = choose(2);
    deadline = is_asleep_first ? WEFT_NEVER : weft_after(WEFT_MILLISECOND);
    scheduler = scheduler_with(
        (weft_scheduler_options){.workers = 1, .use_caller = true, .driver = &driver});
    int thread = explore_start("sleeper", sleeper, &scheduler->workers[0]);
    if (is_asleep_first)
        explore_settle();
    EXPLORE_TOGETHER(tickler, tickler, tickler);
    explore_join(thread);
    CHECK(!weft__tickle(&scheduler->workers[0]));
    CHECK_LE(count_of(&wakes), 1);
    CHECK_GE(count_of(&wakes), is_asleep_first);
    CHECK_EQ(count_of(&true_tickles), count_of(&wakes));
    weft_scheduler_destroy(scheduler);
}

static void hop_to_other_worker(void *hops_left)
{
    if ((*(int *)hops_left)-- > 0)
        CHECK_OK(
            weft_scheduler_submit(scheduler, !weft_worker_index(), hop_to_other_worker, hops_left));
    else
        count_task(NULL);
}

GRADED_EXPLORED_TEST(a_tickle_leaves_the_next_sleep_alone, "3.6", 1,
                     "Once it is woken, the worker may be asleep again before weft__tickle has "
                     "returned. And two workers may sleep at once.",
                     .schedules = 70)
{
    stand_ins.steal = steal_nothing;
    scheduler = scheduler_with((weft_scheduler_options){.workers = 2});
    int hops_left[] = {3, 3};
    for (int round = 0; round < 2; round++) {
        CHECK_OK(weft_scheduler_submit(scheduler, 0, hop_to_other_worker, &hops_left[round]));
        WAIT_UNTIL(count_of(&tasks_done) > round);
    }
    weft_scheduler_destroy(scheduler);
}

GRADED_EXPLORED_TEST(no_worker_leaves_before_all_have_drained, "3.6", 1,
                     "In task 3.5: a worker with nothing to do may yet get work from one that is "
                     "busy.",
                     .schedules = 30)
{
    scheduler = scheduler_with((weft_scheduler_options){.workers = 3});
    int hops_left = 3;
    CHECK_OK(weft_scheduler_submit(scheduler, 2, hop_to_other_worker, &hops_left));
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(count_of(&tasks_done), 1);
    weft_scheduler_destroy(scheduler);
}

GRADED_EXPLORED_TEST(the_caller_works_beside_threads, "3.6", 1,
                     "In task 3.5: run ends when every worker has drained, and only the caller "
                     "exits. If only a later round fails, what did the run before it leave set?",
                     .schedules = 30)
{
    scheduler = scheduler_with((weft_scheduler_options){.workers = 2, .use_caller = true});
    for (int round = 1; round <= 3; round++) {
        test_note("round %d", round);
        CHECK_OK(weft_scheduler_submit(scheduler, 1, count_task, NULL));
        WAIT_UNTIL(count_of(&tasks_done) == 2 * round - 1);
        int hops_left = 2;
        CHECK_OK(weft_scheduler_submit(scheduler, 1, hop_to_other_worker, &hops_left));
        CHECK_OK(round < 3 ? weft_scheduler_run(scheduler) : weft_scheduler_stop(scheduler));
        CHECK_EQ(count_of(&tasks_done), 2 * round);
    }
    weft_scheduler_destroy(scheduler);
}
