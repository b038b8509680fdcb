/* The short cuts that given/ takes for speed must not show in what a scheduler does. */
#include "scheduler_support.h"

#include "task_pool.h"

static weft_scheduler *scheduler;
static atomic_int long_lived_on[2];
static weft_token tokens[1000];
static atomic_size_t parked;

static void stay(void *token)
{
    long_lived_on[weft_worker_index()]++;
    *(weft_token *)token = weft_park_prepare();
    parked++;
    weft_park("staying");
}

/* Sets the samples by hand, since under a tool no task is tiny. */
static void spawn_a_crowd_after_tiny_tasks(void *count)
{
    weft__here.worker->tiny_samples = 1000;
    for (size_t i = 0; i < *(size_t *)count; i++)
        CHECK_OK(weft_go(stay, &tokens[i]));
}

TEST(long_lived_tasks_are_shared_out_even_after_tiny_ones)
{
    size_t count = scaled(WEFT__LENGTH(tokens), 400);
    scheduler = threads_only(2);
    struct gate gate = {0};
    /* Held at the gate, worker 1 cannot steal: what it gets has been dealt out to it. */
    block_worker(scheduler, 1, &gate);
    CHECK_OK(weft_scheduler_submit(scheduler, 0, spawn_a_crowd_after_tiny_tasks, &count));
    WAIT_UNTIL(scheduler->workers[1].assigned >= count * 2 / 5);
    gate.open = true;
    WAIT_UNTIL(parked == count);
    CHECK_GT(long_lived_on[1], 0);
    for (size_t i = 0; i < count; i++)
        CHECK_OK(weft_wake(tokens[i], 0));
    weft_scheduler_destroy(scheduler);
}

static void keep_a_task_and_block(void *gate)
{
    weft__here.worker->tiny_samples = 1000;
    CHECK_OK(weft_go(count_task, NULL));
    stand_at_gate(gate);
}

TEST(a_task_that_was_kept_is_still_stolen_from_a_stuck_worker)
{
    scheduler = threads_only(2);
    struct gate gate = {0};
    CHECK_OK(weft_scheduler_submit(scheduler, 0, keep_a_task_and_block, &gate));
    WAIT_UNTIL(tasks_done == 1);
    gate.open = true;
    weft_scheduler_destroy(scheduler);
}

static void start_lingering(void *unused)
{
    weft__here.worker->lingers = true;
    count_task(unused);
}

TEST(a_worker_that_lingers_in_vain_goes_to_sleep)
{
    scheduler = threads_only(1);
    for (int round = 1; round <= 12; round++) {
        CHECK_OK(weft_scheduler_submit(scheduler, 0, start_lingering, NULL));
        WAIT_UNTIL(tasks_done == round && scheduler->workers[0].sleeping);
    }
    weft_scheduler_destroy(scheduler);
}

TEST(a_dropped_node_leaves_without_touching_its_object)
{
    static weft__mutex lock;
    weft__waitlist list = {0};
    for (int dropped = 0; dropped <= 1; dropped++) {
        weft__wait_node node = {0};
        weft__waitlist_add(&list, &node, weft_park_prepare());
        weft_park_abandon();
        if (dropped)
            CHECK_NULL(weft__waitlist_claim(&list));
        weft__leave_object(&node, dropped ? NULL : &lock);
        CHECK(weft__waitlist_is_empty(&list));
    }
    weft__let_leavers_finish(&lock);
}
