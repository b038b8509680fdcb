/* Task 3.6: stealing, and the whole thread pool on real threads. */
#include "scheduler_support.h"

static weft_scheduler *scheduler;

GRADED_TEST(steal_takes_the_oldest_stealable_job, "3.6", 1,
            "Skip what may not be stolen, and leave the rest in order. What if the job was last?")
{
    weft__runq *queue = weft__runq_create();
    weft__job local = {0}, pinned = {0}, late = {0};
    weft__job older = {.stealable = true}, newer = {.stealable = true};
    CHECK_NULL(weft__runq_steal(queue));
    weft__runq_push_local(queue, &local);
    weft__runq_push_remote(queue, &older);
    weft__runq_push_remote(queue, &pinned);
    weft__runq_push_remote(queue, &newer);
    CHECK_PTR_EQ(weft__runq_steal(queue), &older);
    CHECK(weft__runq_has_stealable(queue));
    CHECK_PTR_EQ(weft__runq_steal(queue), &newer);
    CHECK(!weft__runq_has_stealable(queue));
    CHECK_NULL(weft__runq_steal(queue));
    weft__runq_push_remote(queue, &late);
    CHECK_PTR_EQ(weft__runq_pop(queue), &local);
    CHECK_PTR_EQ(weft__runq_pop(queue), &pinned);
    CHECK_PTR_EQ(weft__runq_pop(queue), &late);

    weft__runq_push_remote(queue, &older);
    CHECK_PTR_EQ(weft__runq_steal(queue), &older);
    CHECK(!weft__runq_has_remote(queue));
    CHECK(weft__runq_is_empty(queue));
    weft__runq_destroy(queue);
}

static bool refuse_thefts, allow_thefts;
static atomic_int refusals;

weft__job *__real_weft__policy_steal(weft__worker *thief, weft__worker *victim);

weft__job *__wrap_weft__policy_steal(weft__worker *thief, weft__worker *victim)
{
    if (allow_thefts)
        return weft__runq_steal(victim->queue);
    if (!refuse_thefts)
        return __real_weft__policy_steal(thief, victim);
    refusals += weft__runq_has_stealable(victim->queue);
    return NULL;
}

static weft__worker *last_counted;

static void note_whose_job(weft__worker *worker)
{
    last_counted = worker;
}

GRADED_TEST(a_thief_tries_everyone_and_takes_one_job, "3.6", 1,
            "A victim may turn out to have nothing: go on to the next. Queue the job with "
            "weft__enqueue, so that the policy counts it as the thief's.")
{
    allow_thefts = true;
    stand_ins.on_queue_for = note_whose_job;
    scheduler = without_threads(MAX_PROBES, false);
    weft__worker *thief = weft__here.worker = &scheduler->workers[2];
    test_note("only the thief itself has a job");
    weft__job own = {.fn = count_task, .stealable = true};
    weft__enqueue(thief, &own);
    CHECK(!weft__steal(thief));
    CHECK_PTR_EQ(weft__policy_pop(thief), &own);
    for (weft__worker *victim = scheduler->workers; victim < scheduler->workers + MAX_PROBES;
         victim++) {
        if (victim == thief)
            continue;
        test_note("worker 2 is the thief, and only worker %u has jobs", victim->index);
        weft__job older = {.fn = count_task, .stealable = true}, newer = older;
        weft__enqueue(victim, &older);
        weft__enqueue(victim, &newer);
        CHECK(weft__steal(thief));
        CHECK_PTR_EQ(weft__policy_pop(thief), &older);
        CHECK_PTR_EQ(weft__policy_pop(victim), &newer);
        CHECK_PTR_EQ(last_counted, thief);
    }
    weft__here.worker = NULL;
    destroy_without_stop(scheduler);
}

GRADED_TEST(any_worker_can_rob_any_other, "3.6", 1,
            "Try every other worker, those before the thief too. Pinned jobs stay where they are.")
{
    enum {
        WORKERS = 3
    };
    static int indexes[WORKERS] = {0, 1, 2};
    for (int thief = 0; thief < WORKERS; thief++) {
        test_note("only worker %d is free", thief);
        struct gate gates[WORKERS] = {0};
        tasks_done = 0;
        scheduler = threads_only(WORKERS);
        for (int step = 1; step < WORKERS; step++)
            block_worker(scheduler, (thief + step) % WORKERS, &gates[step]);
        for (int step = 1; step < WORKERS; step++) {
            int victim = (thief + step) % WORKERS;
            CHECK_OK(weft_scheduler_submit(scheduler, victim, expect_worker, &indexes[victim]));
            place_on(scheduler, victim, expect_worker, &indexes[thief]);
            WAIT_UNTIL(tasks_done == step);
        }
        gates[1].open = gates[2].open = true;
        weft_scheduler_destroy(scheduler);
        CHECK_EQ(tasks_done, 4);
    }
}

GRADED_TEST(a_thief_asks_first, "3.6", 1,
            "Steal only through weft__policy_steal, and give false if you got nothing.")
{
    struct gate gate = {0};
    refuse_thefts = true;
    scheduler = threads_only(2);
    block_worker(scheduler, 0, &gate);
    place_on(scheduler, 0, expect_worker, &(int){0});
    WAIT_UNTIL(refusals >= 2);
    WAIT_UNTIL(probes[1].waits > 0);
    gate.open = true;
    weft_scheduler_destroy(scheduler);
    CHECK_EQ(tasks_done, 1);
}

static atomic_int tasks_on[3];

static void stay_on_one_thread(void *gate)
{
    pid_t thread = test_thread_id();
    tasks_on[weft_worker_index()]++;
    while (!((struct gate *)gate)->open) {
        test_sleep_ns(100 * WEFT_MICROSECOND);
        weft_yield();
        CHECK_EQ(test_thread_id(), thread);
    }
}

GRADED_TEST(a_batch_spreads_and_its_tasks_stay_put, "3.6", 1,
            "In task 3.4: choose a worker for each job of a batch, and notify all that got one.")
{
    struct gate gate = {0};
    weft_work items[6];
    for (int i = 0; i < 6; i++)
        items[i] = (weft_work){.fn = stay_on_one_thread, .arg = &gate};
    refuse_thefts = true;
    scheduler = threads_only(3);
    for (unsigned i = 0; i < 3; i++)
        wait_until_worker_sleeps(i);
    CHECK_OK(weft_scheduler_submit_batch(scheduler, WEFT_ANY_WORKER, items, 6));
    WAIT_UNTIL(tasks_on[0] + tasks_on[1] + tasks_on[2] == 6);
    for (int i = 0; i < 3; i++)
        CHECK_EQ(tasks_on[i], 2);
    gate.open = true;
    weft_scheduler_destroy(scheduler);
}
