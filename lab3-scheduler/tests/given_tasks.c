/* The given code that runs tasks, and keeps their stacks and jobs. No points. */
#include <fenv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scheduler_support.h"
#include "task_pool.h"

static weft_scheduler *scheduler;

static void submit_times(int count, weft_fn fn, void *arg)
{
    for (int i = 0; i < count; i++)
        CHECK_OK(weft_scheduler_submit(scheduler, 0, fn, arg));
}

static void leave_a_mess(void *yields)
{
    static uint64_t previous_id;
    CHECK_EQ(errno, 0);
    CHECK_EQ(fegetround(), FE_TONEAREST);
    CHECK_NE(weft_fiber_id(weft_fiber_current()), previous_id);
    previous_id = weft_fiber_id(weft_fiber_current());
    int mine = errno = ++tasks_done;
    fesetround(FE_UPWARD);
    if (yields)
        weft_fiber_yield();
    CHECK_EQ(errno, mine);
    CHECK_EQ(fegetround(), FE_UPWARD);
}

TEST(each_task_starts_clean_and_keeps_its_own_state)
{
    scheduler = caller_only();
    for (int round = 0; round < 2; round++) {
        submit_times(3, leave_a_mess, NULL);
        submit_times(3, leave_a_mess, "yields");
        CHECK_OK(weft_scheduler_run(scheduler));
    }
    CHECK_EQ(tasks_done, 12);
    CHECK_EQ(fegetround(), FE_TONEAREST);
    weft_scheduler_destroy(scheduler);
}

static void resume_inner_fiber(void *text)
{
    weft_fiber *inner;
    CHECK_OK(weft_fiber_create(&inner, record_and_yield_twice, text, NULL));
    CHECK_OK(weft_fiber_resume(inner));
    CHECK_EQ(weft_fiber_get_state(inner), WEFT_FIBER_TERM);
    weft_fiber_destroy(inner);
}

TEST(yield_suspends_a_whole_chain_of_fibers)
{
    scheduler = caller_only();
    submit_times(1, resume_inner_fiber, "a");
    submit_times(1, resume_inner_fiber, "b");
    weft_scheduler_destroy(scheduler);
    CHECK_STR_EQ(trace, "ababab");
}

static void yield_as_fiber(void *text)
{
    record(text);
    weft_fiber_yield();
    record(text);
}

static void submit_foreign_fiber(void *fiber)
{
    CHECK_EQ(weft_scheduler_submit_fiber(scheduler, 0, fiber), -EPERM);
}

TEST(only_a_new_fiber_of_ones_own_can_be_submitted)
{
    weft_fiber *started, *fresh;
    scheduler = caller_only();
    CHECK_OK(weft_fiber_create(&started, yield_as_fiber, "s", NULL));
    CHECK_OK(weft_fiber_create(&fresh, yield_as_fiber, "f", NULL));
    CHECK_OK(weft_fiber_resume(started));
    CHECK_EQ(weft_scheduler_submit_fiber(scheduler, 0, started), -EBUSY);
    CHECK_EQ(weft_scheduler_submit_fiber(scheduler, 0, NULL), -EINVAL);
    CHECK_EQ(weft_scheduler_submit_fiber(scheduler, 1, fresh), -EINVAL);
    weft_work both = {.fn = count_task, .fiber = fresh};
    CHECK_EQ(weft_scheduler_submit_batch(scheduler, 0, &both, 1), -EINVAL);
    on_other_thread(submit_foreign_fiber, fresh);

    CHECK_OK(weft_scheduler_submit_fiber(scheduler, 0, fresh));
    CHECK_EQ(weft_fiber_resume(fresh), -EPERM);
    submit_times(1, record, "t");
    weft_scheduler_destroy(scheduler);
    CHECK_STR_EQ(trace, "sftf");
    weft_fiber_destroy(started);
}

static weft_token tokens[300];
static int parked;

static void park_once(void *unused)
{
    tokens[parked++] = weft_park_prepare();
    CHECK_OK(weft_park("the test"));
    count_task(unused);
}

TEST(starved_jobs_inherit_a_stack_in_order)
{
    scheduler = caller_only();
    submit_times(1, park_once, NULL);
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    stand_ins.no_stacks = true;
    submit_times(1, record_and_yield_twice, "a");
    submit_times(1, record, "b");
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_STR_EQ(trace, "");
    CHECK_EQ(weft_scheduler_submit(scheduler, 0, record, "x"), -ENOMEM);

    CHECK_OK(weft_wake(tokens[0], 0));
    CHECK_OK(weft_scheduler_run(scheduler));
    submit_times(1, record, "c");
    weft_scheduler_destroy(scheduler);
    CHECK_STR_EQ(trace, "aaabc");
}

TEST(a_task_outlasts_a_lack_of_memory)
{
    scheduler = caller_only();
    submit_times(2, count_task, NULL);
    fault_alloc(FAULT_EVERY);
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    fault_clear();
    fault_call("mmap", 1, ENOMEM);
    weft_scheduler_destroy(scheduler);
    CHECK_EQ(tasks_done, 2);
}

static void park_a_burst(void *unused)
{
    parked = 0;
    for (size_t i = 0; i < WEFT__LENGTH(tokens); i++)
        CHECK_OK(weft_go(park_once, unused));
    weft_yield();
}

static void wake_the_burst(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < WEFT__LENGTH(tokens); i++)
        CHECK_OK(weft_wake(tokens[i], 0));
}

TEST(tokens_stay_stale_after_the_pool_is_trimmed, .seconds = 30)
{
    static weft_token old[WEFT__LENGTH(tokens)];
    scheduler = caller_only();
    submit_times(1, park_a_burst, NULL);
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    wake_the_burst(NULL);
    memcpy(old, tokens, sizeof old);
    test_note("waiting for the spare stacks to be freed");
    do {
        test_sleep_ns(10 * WEFT_MILLISECOND);
        CHECK_OK(weft_scheduler_run_ready(scheduler));
    } while (weft_fiber_count() > WEFT__TASKS_KEPT + 1);

    for (int reused = 0; reused <= 1; reused++) {
        submit_times(reused, park_a_burst, NULL);
        CHECK_OK(weft_scheduler_run_ready(scheduler));
        for (size_t i = 0; i < WEFT__LENGTH(old); i++)
            CHECK_EQ(weft_wake(old[i], -1), -ESTALE);
    }
    wake_the_burst(NULL);
    weft_scheduler_destroy(scheduler);
    CHECK_EQ(tasks_done, 2 * WEFT__LENGTH(tokens));
}

static void end_with_open_wait(void *woken)
{
    tokens[0] = weft_park_prepare();
    if (woken)
        CHECK_OK(weft_wake(tokens[0], 0));
}

TEST(a_task_that_ends_abandons_its_wait)
{
    scheduler = caller_only();
    submit_times(1, end_with_open_wait, "woken");
    submit_times(1, end_with_open_wait, NULL);
    CHECK_OK(weft_scheduler_run(scheduler));
    CHECK_EQ(weft_wake(tokens[0], 0), -ESTALE);
    weft_scheduler_destroy(scheduler);
}

TEST(tasks_never_land_on_the_guard_of_a_freed_stack)
{
    for (size_t size = WEFT_STACK_MIN; size <= WEFT_STACK_DEFAULT; size += WEFT_STACK_MIN) {
        weft__stack freed, kept;
        CHECK_OK(weft__stack_map(&freed, weft__stack_round(size)));
        CHECK_OK(weft__stack_map(&kept, weft__stack_round(size)));
        weft__stack_unmap(&freed);
        scheduler = caller_only();
        submit_times(1, record, "a");
        weft_scheduler_destroy(scheduler);
        weft__stack_unmap(&kept);
    }
    CHECK_STR_EQ(trace, "aaaaaaaa");
}

TEST(jobs_travel_back_to_the_thread_that_submits)
{
    enum {
        ROUNDS = 10,
        JOBS = 1000
    };
    scheduler = caller_only();
    for (int round = 0; round < ROUNDS; round++) {
        submit_times(JOBS, count_task, NULL);
        CHECK_OK(weft_scheduler_run(scheduler));
    }
    CHECK_EQ(tasks_done, ROUNDS * JOBS);
    CHECK_LT(count_allocs(), ROUNDS * JOBS / 2);
    weft_scheduler_destroy(scheduler);
}

static void fork_and_return(void *unused)
{
    (void)unused;
    pid_t child = fork();
    CHECK_GE(child, 0);
    if (child == 0) {
        CHECK_NULL(weft_scheduler_current());
        CHECK_EQ(weft_go(count_task, NULL), -EPERM);
        weft_yield();
        return;
    }
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

static void expect_process(void *id)
{
    if (getpid() != *(pid_t *)id)
        _exit(1);
}

static void run_forking_task(void *unused)
{
    pid_t self = getpid();
    scheduler = caller_only();
    submit_times(1, fork_and_return, unused);
    submit_times(1, expect_process, &self);
    weft_scheduler_destroy(scheduler);
}

TEST(the_child_of_a_fork_runs_no_other_task)
{
    if (under_valgrind() || under_asan())
        test_skip("the child exits with its parent's scheduler, which counts as a leak");
    struct child_result result;
    run_in_child(&result, run_forking_task, NULL);
    CHECK_EQ(result.status, 0);
}
