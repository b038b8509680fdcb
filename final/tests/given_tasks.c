/* Spawn, join, names, counters and fiber-local storage. */
#include "given_support.h"

TEST_ON(2, join_gives_each_task_s_result)
{
    weft_task *tasks[100];
    for (intptr_t i = 0; i < 100; i++)
        tasks[i] = SPAWN(give_back, boxed(i));
    for (intptr_t i = 0; i < 100; i++)
        CHECK_EQ(joined(tasks[i]), i);
    CHECK_OK(weft_join(SPAWN(give_back, NULL), NULL));
    CHECK_STR_EQ(weft_version(), WEFT_VERSION);
}

TEST(a_plain_thread_spawns_cancels_and_joins)
{
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &(weft_scheduler_options){.workers = 2}));
    weft_task *waiting = parked(SPAWN(wait_for_ever, NULL, .scheduler = scheduler));
    CHECK_EQ(weft_join_until(waiting, NULL, weft_after(BRIEFLY)), -ETIMEDOUT);
    cancel_and_join(waiting);

    weft_task *survivor = SPAWN(give_back, boxed(7), .scheduler = scheduler), *late = NULL;
    CHECK_OK(weft_scheduler_stop(scheduler));
    CHECK_EQ(weft_spawn(&late, give_back, NULL, &(weft_task_options){.scheduler = scheduler}),
             -ESHUTDOWN);
    CHECK_NULL(late);
    weft_scheduler_destroy(scheduler);
    weft_cancel(survivor);
    CHECK_EQ(joined(survivor), 7);
}

TEST(task_calls_outside_a_task)
{
    weft_task *task;
    CHECK_EQ(weft_spawn(&task, give_back, NULL, NULL), -EPERM);
    CHECK_EQ(weft_self(&task), -EPERM);
    CHECK_EQ(weft_set_name("name"), -EPERM);
    CHECK_EQ(weft_set_priority(WEFT_PRIORITY_LOW), -EPERM);
    CHECK(!weft_cancelled());
    CHECK(!weft_shield(true));
    CHECK_OK(weft_maybe_yield());
    weft_detach(NULL);
}

TEST_ON(1, spawn_refuses_bad_options)
{
    const weft_task_options bad[] = {
        {.priority = 3},
        {.stack_size = WEFT_STACK_MAX + 1},
        {.stack_size = WEFT_STACK_MIN, .shared_stack = true},
        {.pinned = true, .worker = 1},
        {.pinned = true, .worker = -1U},
    };
    for (size_t i = 0; i < WEFT__LENGTH(bad); i++)
        CHECK_EQ(weft_spawn(NULL, give_back, NULL, &bad[i]), -EINVAL);
    CHECK_EQ(weft_spawn(NULL, NULL, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_set_name(NULL), -EINVAL);
    CHECK_EQ(weft_set_priority(3), -EINVAL);
}

TEST_ON(1, spawn_and_self_report_a_lack_of_memory)
{
    weft_task *task = NULL;
    fault_alloc(FAULT_EVERY);
    CHECK_EQ(weft_self(&task), -ENOMEM);
    for (unsigned nth = 1;; nth++) {
        fault_alloc(nth);
        int error = weft_spawn(&task, give_back, boxed(5), NULL);
        if (!fault_clear())
            break;
        CHECK_EQ(error, -ENOMEM);
        CHECK_NULL(task);
    }
    CHECK_EQ(joined(task), 5);
}

TASK(hand_self_over)
{
    weft_task *self, *again;
    CHECK_OK(weft_self(&self));
    CHECK_OK(weft_self(&again));
    CHECK_EQ(weft_join(again, NULL), -EDEADLK);
    weft_detach(again);
    CHECK_OK(weft_chan_send(arg, self));
    return wait_for_ever(NULL);
}

TEST_ON(1, a_detached_task_can_hand_out_a_reference_to_itself)
{
    weft_chan *chan = chan_of(1);
    CHECK_OK(weft_spawn(NULL, hand_self_over, chan, NULL));
    cancel_and_join(receive_from(chan));
    weft_chan_destroy(chan);
}

TASK(check_name)
{
    CHECK_STR_EQ(weft_fiber_name(weft_fiber_current()), arg);
    CHECK(!weft_cancelled());
    CHECK(!weft_shield(true));
    return NULL;
}

static void expect_default_name(void *unused)
{
    (void)unused;
    check_name("task");
}

TEST_ON(1, the_next_task_on_a_stack_inherits_no_name_or_shield)
{
    char name[] = "first";
    weft_task *task = SPAWN(check_name, "first", .name = name);
    name[0] = 'X';
    CHECK_OK(weft_go(expect_default_name, NULL));
    joined(task);
}

TASK(use_a_megabyte)
{
    volatile char bytes[1 << 20];
    for (size_t i = sizeof bytes; i > 0; i -= 4096)
        bytes[i - 1] = 1;
    weft_yield();
    return boxed(bytes[4095]);
}

TEST_ON(1, a_task_gets_the_stack_size_that_it_asks_for)
{
    size_t before = weft_fiber_count();
    CHECK_EQ(joined(SPAWN(use_a_megabyte, NULL, .stack_size = 3 << 19)), 1);
    CHECK_EQ(weft_fiber_count(), before);
}

static weft_worker_stats stats_of(unsigned worker)
{
    weft_worker_stats stats;
    CHECK_OK(weft_scheduler_stats(weft_scheduler_current(), worker, &stats));
    return stats;
}

TEST_ON(1, counters_follow_what_a_worker_does)
{
    weft_task *waiting = parked(SPAWN(wait_for_ever, NULL));
    joined(SPAWN(give_back, NULL));
    weft_worker_stats before = stats_of(0);
    CHECK_EQ(before.started, 3);
    CHECK_EQ(before.finished, 1);
    CHECK_EQ(before.live, 2);
    CHECK_EQ(before.steals, 0);
    for (int i = 0; i < 50; i++)
        weft_yield();
    CHECK_GE(stats_of(0).turns, before.turns + 50);
    CHECK_EQ(stats_of(0).sleeps, before.sleeps);
    while (stats_of(0).sleeps == before.sleeps)
        weft_sleep(BRIEFLY);
    CHECK_EQ(weft_scheduler_stats(weft_scheduler_current(), 1, &before), -EINVAL);
    cancel_and_join(waiting);
}

TEST_ON(2, counters_show_a_steal)
{
    weft_task *ballast = parked(SPAWN(wait_for_ever, NULL, .pinned = true, .worker = 1));
    /* On a tie it is placed here, behind a task that never gives way. */
    weft_task *stolen = SPAWN(give_back, NULL);
    WAIT_UNTIL(stats_of(1).finished == 1);
    CHECK_EQ(stats_of(1).steals, 1);
    joined(stolen);
    cancel_and_join(ballast);
}

/* ---- Fiber-local storage. ---- */

static weft_local key;
static atomic_long destroyed;

static void add_after_a_wait(void *value)
{
    CHECK_NULL(weft_local_get(key));
    CHECK_OK(weft_sleep(1));
    destroyed += (intptr_t)value;
}

static void read_from_inner_fiber(void *expected)
{
    CHECK_PTR_EQ(weft_local_get(key), expected);
}

static void keep_value(void *value)
{
    CHECK_NULL(weft_local_get(key));
    CHECK_OK(weft_local_set(key, value));
    weft_yield();
    weft_fiber *inner;
    CHECK_OK(weft_fiber_create(&inner, read_from_inner_fiber, value, NULL));
    CHECK_OK(weft_fiber_resume(inner));
    weft_fiber_destroy(inner);
}

TASK(keep_value_in_task)
{
    keep_value(arg);
    return NULL;
}

TEST_ON(2, each_task_has_its_own_local_destroyed_before_the_join)
{
    CHECK_OK(weft_local_create(&key, add_after_a_wait));
    for (int round = 1; round <= 2; round++) {
        weft_task *tasks[10];
        for (int i = 0; i < 10; i++)
            tasks[i] = SPAWN(keep_value_in_task, boxed(i + 1), .shared_stack = i % 2);
        for (int i = 0; i < 10; i++)
            joined(tasks[i]);
        CHECK_EQ(destroyed, 55 * round);
    }
}

TEST(a_plain_thread_has_locals_too)
{
    CHECK_OK(weft_local_create(&key, add_after_a_wait));
    weft_thread *thread;
    CHECK_OK(weft_thread_create(&thread, keep_value, boxed(3), NULL));
    CHECK_OK(weft_thread_join(thread));
    CHECK_EQ(destroyed, 3);
    CHECK_OK(weft_run(1, keep_value, boxed(4)));
    CHECK_EQ(destroyed, 7);
    CHECK_NULL(weft_local_get(key));
}

static void set_again(void *value)
{
    destroyed++;
    CHECK_OK(weft_local_set(key, value));
}

TEST(a_destructor_that_sets_its_value_runs_four_times)
{
    CHECK_OK(weft_local_create(&key, set_again));
    CHECK_OK(weft_run(1, keep_value, &key));
    CHECK_EQ(destroyed, 4);
}

TASK(outlive_a_key)
{
    weft_local old = key;
    CHECK_OK(weft_local_set(old, boxed(1)));
    CHECK_OK(weft_local_destroy(old));
    CHECK_EQ(weft_local_destroy(old), -EINVAL);
    CHECK_OK(weft_local_create(&key, add_after_a_wait));
    CHECK_EQ(weft_local_set(old, NULL), -EINVAL);
    return weft_local_get(key);
}

TEST_ON(1, a_destroyed_key_leaves_nothing_to_the_next)
{
    CHECK_OK(weft_local_create(&key, add_after_a_wait));
    CHECK_EQ(joined(SPAWN(outlive_a_key, NULL)), 0);
    CHECK_EQ(destroyed, 0);
    CHECK_EQ(weft_local_set((weft_local){0}, NULL), -EINVAL);
    CHECK_EQ(weft_local_destroy((weft_local){0}), -EINVAL);
}

TEST_ON(1, locals_run_out_with_an_error)
{
    weft_local keys[WEFT_MAX_LOCALS];
    for (int i = 0; i < WEFT_MAX_LOCALS; i++) {
        CHECK_OK(weft_local_create(&keys[i], NULL));
        fault_alloc(1);
        CHECK_EQ(weft_local_set(keys[i], &keys[i]), -ENOMEM);
        CHECK_NULL(weft_local_get(keys[i]));
        CHECK_OK(weft_local_set(keys[i], &keys[i]));
    }
    CHECK_EQ(weft_local_create(&key, NULL), -EAGAIN);
    for (int i = 0; i < WEFT_MAX_LOCALS; i++)
        CHECK_PTR_EQ(weft_local_get(keys[i]), &keys[i]);
}
