/* Task 6.2: weft_run. */
#include "task_support.h"

static atomic_int runs;
static bool hooks_are_missing;

int __real_weft__check_hooks(void);

int __wrap_weft__check_hooks(void)
{
    return hooks_are_missing ? -ENOSYS : __real_weft__check_hooks();
}

/* By the calling thread. */
static _Thread_local int schedulers_alive, runs_ended;

void __real_weft_scheduler_destroy(weft_scheduler *scheduler);

void __wrap_weft_scheduler_destroy(weft_scheduler *scheduler)
{
    __real_weft_scheduler_destroy(scheduler);
    schedulers_alive -= scheduler != NULL;
}

void __real_weft__after_run(void);

void __wrap_weft__after_run(void)
{
    runs_ended += schedulers_alive == 0;
    __real_weft__after_run();
}

static _Thread_local weft_scheduler_options passed_on;
static int creation_error;

int __real_weft_scheduler_create(weft_scheduler **out, const weft_scheduler_options *options);

int __wrap_weft_scheduler_create(weft_scheduler **out, const weft_scheduler_options *options)
{
    passed_on = options ? *options : (weft_scheduler_options){0};
    int error = creation_error ? creation_error : __real_weft_scheduler_create(out, options);
    schedulers_alive += !error;
    return error;
}

static void count_run(void *unused)
{
    (void)unused;
    CHECK(weft__hooked());
    runs++;
}

static void check_where_we_run(void *callers_id)
{
    CHECK_EQ(test_thread_id(), *(pid_t *)callers_id);
    CHECK_EQ(weft_worker_index(), 0);
    CHECK_EQ(weft_scheduler_workers(weft_scheduler_current()), 3);
    runs++;
}

GRADED_TEST(run_starts_fn_on_the_callers_thread, "6.2", 1,
            "The caller is worker 0, and fn runs there: do not let the scheduler choose.")
{
    pid_t id = test_thread_id();
    for (int round = 1; round <= (int)scaled(20, 1); round++) {
        CHECK_OK(weft_run(3, check_where_we_run, &id));
        CHECK_EQ(runs, round);
        CHECK_NULL(weft_scheduler_current());
    }
}

static void sleep_then_send(void *unused)
{
    CHECK_OK(weft_sleep(2 * WEFT_MILLISECOND));
    kernel_send(ends.peer, "x");
    count_run(unused);
}

static void wait_for_byte(void *unused)
{
    CHECK_OK(weft_io_wait(ends.ours, WEFT_READ, WEFT_NEVER));
    count_run(unused);
}

static void start_both(void *unused)
{
    CHECK_OK(weft_go(wait_for_byte, unused));
    CHECK_OK(weft_go(sleep_then_send, unused));
}

GRADED_TEST(run_waits_for_every_task, "6.2", 1,
            "fn may end long before the tasks that it started, which need timers and epoll.")
{
    ends_open_unix(SOCK_STREAM);
    CHECK_OK(weft_run(2, start_both, NULL));
    CHECK_EQ(runs, 2);
    ends_close();
}

static void count_worker(void *count)
{
    ++*(atomic_int *)count;
}

GRADED_TEST(run_with_takes_all_options_but_two, "6.2", 2,
            "Work on a copy of the options, which may be NULL. Two of their fields are yours.")
{
    atomic_int calls = 0;
    weft_scheduler_options options = {.workers = 3,
                                      .driver = &weft_basic_driver,
                                      .name = "mine",
                                      .stack_size = 1 << 18,
                                      .pin_workers = true,
                                      .on_worker_start = count_worker,
                                      .on_worker_stop = count_worker,
                                      .arg = &calls};
    CHECK_OK(weft_run_with(&options, count_run, NULL));
    CHECK_GE(calls, 6);
    CHECK_STR_EQ(passed_on.name, "mine");
    CHECK_EQ(passed_on.stack_size, options.stack_size);
    CHECK(passed_on.pin_workers);
    CHECK(!options.use_caller);
    CHECK_PTR_EQ(options.driver, &weft_basic_driver);
    pid_t id = test_thread_id();
    CHECK_OK(weft_run_with(&options, check_where_we_run, &id));
    CHECK_OK(weft_run_with(NULL, count_run, NULL));
    CHECK(passed_on.workers == 0 || passed_on.workers == weft_cpu_count());
    CHECK_EQ(runs, 3);
}

static void run_inside_a_task(void)
{
    for (int on = 1; on >= 0; on--) {
        weft_hooks_enable(on);
        CHECK_EQ(weft_run(1, count_run, NULL), -EDEADLK);
        CHECK_EQ(weft_hooks_enabled(), on);
    }
}

GRADED_TEST(run_refuses_what_cannot_work, "6.2", 1,
            "<weft/hook.h> lists the errors. Find them before you create anything.")
{
    weft_hooks_enable(false);
    CHECK_EQ(weft_run(1, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_run(WEFT_MAX_WORKERS + 1, count_run, NULL), -EINVAL);
    run_as_only_task(run_inside_a_task);
    run_on_basic_driver(run_inside_a_task);
    creation_error = -EMFILE;
    CHECK_EQ(weft_run(1, count_run, NULL), -EMFILE);
    creation_error = 0;
    hooks_are_missing = true;
    CHECK_EQ(weft_run(1, count_run, NULL), -ENOSYS);
    CHECK_EQ(runs, 0);
    CHECK(!weft_hooks_enabled());
}

static void switch_the_hooks(void *were_on)
{
    count_run(NULL);
    weft_hooks_enable(!*(bool *)were_on);
}

GRADED_TEST(run_puts_the_hooks_back_as_they_were, "6.2", 1,
            "The hooks are on while the caller works. weft_hooks_enable says what they were.")
{
    for (int were_on = 0; were_on <= 1; were_on++) {
        weft_hooks_enable(were_on);
        CHECK_OK(weft_run(1, switch_the_hooks, &(bool){were_on}));
        CHECK_EQ(weft_hooks_enabled(), were_on);
    }
    CHECK_EQ(runs, 2);
}

GRADED_TEST(run_ends_with_after_run, "6.2", 1,
            "Call weft__after_run once, when the scheduler is gone and no task is left.")
{
    CHECK_OK(weft_run(2, count_run, NULL));
    CHECK_EQ(runs_ended, 1);
}

/* As the final stage does when it finds a deadlock. */
static void give_up(void *unused)
{
    (void)unused;
    weft_scheduler_current()->failure = -EDEADLK;
}

GRADED_TEST(run_cleans_up_after_any_failure, "6.2", 1,
            "Submitting and stopping can fail too. Report it, and clean up as after a success.")
{
    weft_hooks_enable(false);
    CHECK_EQ(weft_run(1, give_up, NULL), -EDEADLK);
    CHECK(!weft_hooks_enabled());
    test_note("stopping has failed, and weft__after_run should have been called all the same");
    CHECK_EQ(runs_ended, 1);
    for (unsigned nth = 1;; nth++) {
        test_note("allocation %u fails", nth);
        runs = 0;
        fault_alloc(nth);
        int result = weft_run(1, count_run, NULL);
        bool failed = fault_clear();
        CHECK_EQ(result, runs == 1 ? 0 : -ENOMEM);
        CHECK(!weft_hooks_enabled());
        if (!failed)
            break;
    }
    CHECK_EQ(runs, 1);
}
