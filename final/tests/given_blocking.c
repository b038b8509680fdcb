// The helper threads.
#include "given_hook_support.h"

#include <pthread.h>

#include "hooks/helpers.h"

enum {
    CROWD = 120 // more than the helpers and their queue hold
};

static atomic_int running, finished, discarded;
static atomic_bool gate_open;
static _Atomic pid_t helper_id;

static void swap_errno(void *seen)
{
    helper_id = test_thread_id();
    *(int *)seen = errno;
    errno = ERANGE;
}

static void check_round_trip(bool elsewhere)
{
    int seen = 0;
    errno = EDOM;
    CHECK_OK(weft_blocking(swap_errno, &seen));
    CHECK_EQ(errno, ERANGE);
    CHECK_EQ(seen, EDOM);
    CHECK_EQ(helper_id != test_thread_id(), elsewhere);
}

static void round_trips(void *unused MAYBE_UNUSED)
{
    check_round_trip(true);
    pid_t first = helper_id;
    check_round_trip(true);
    CHECK_EQ(helper_id, first);
}

TEST(given_blocking_uses_a_helper_only_in_a_task)
{
    CHECK_EQ(weft_blocking(NULL, NULL), -EINVAL);
    check_round_trip(false);
    for (int run = 0; run < 2; run++) {
        unsigned long threads = count_calls("pthread_create");
        parity_run_tasks(1, round_trips);
        CHECK_EQ(count_calls("pthread_create"), threads + 1);
        WAIT_UNTIL(!thread_exists(helper_id));
    }
}

static void wait_at_gate(void *unused MAYBE_UNUSED)
{
    CHECK_LE(++running, WEFT_BLOCKING_THREADS);
    while (!gate_open)
        test_sleep_ns(2000000);
    running--;
    finished++;
}

static void block_at_gate(void *unused MAYBE_UNUSED)
{
    CHECK_OK(weft_blocking(wait_at_gate, NULL));
}

static void count_discard(void *unused MAYBE_UNUSED)
{
    discarded++;
}

static void start_crowd(void)
{
    for (int i = 0; i < CROWD; i++)
        CHECK_OK(weft_go(block_at_gate, NULL));
    SLEEP_UNTIL(running == WEFT_BLOCKING_THREADS);
    usleep(2000);
}

TASK_TEST(a_full_pool_parks_its_callers)
{
    start_crowd();
    cancel_next_wait();
    CHECK_EQ(weft_blocking(wait_at_gate, NULL), -ECANCELED);
    cancel_next_wait();
    CHECK_EQ(weft__offload(wait_at_gate, NULL, count_discard, "test"), -ECANCELED);
    CHECK_EQ(discarded, 1);
    gate_open = true;
    SLEEP_UNTIL(finished == CROWD);
    CHECK_EQ(count_calls("pthread_create"), WEFT_BLOCKING_THREADS);
}

static void crowd_on_all_workers(void *unused MAYBE_UNUSED)
{
    start_crowd();
    gate_open = true;
}

TEST(given_workers_share_the_helpers)
{
    parity_run_tasks(3, crowd_on_all_workers);
    CHECK_EQ(finished, CROWD);
}

TASK_TEST(an_abandoned_errand_that_has_not_begun_never_does)
{
    for (int i = 0; i < WEFT_BLOCKING_THREADS; i++)
        CHECK_OK(weft_go(block_at_gate, NULL));
    SLEEP_UNTIL(running == WEFT_BLOCKING_THREADS);
    cancel_next_wait();
    CHECK_EQ(weft__offload(wait_at_gate, NULL, count_discard, "test"), -ECANCELED);
    gate_open = true;
    SLEEP_UNTIL(discarded == 1 && running == 0 && finished >= WEFT_BLOCKING_THREADS);
    weft__stop_helpers();
    CHECK_EQ(finished, WEFT_BLOCKING_THREADS);
}

static void open_gate(void *unused MAYBE_UNUSED)
{
    usleep(2000);
    gate_open = true;
}

TASK_TEST(blocking_never_returns_while_its_function_runs)
{
    cancel_next_wait();
    CHECK_OK(weft_go(open_gate, NULL));
    CHECK_OK(weft_blocking(wait_at_gate, NULL));
    CHECK_EQ(finished, 1);
}

TASK_TEST(blocking_reports_what_it_lacks)
{
    gate_open = true;
    fault_call("pthread_create", 1, EAGAIN);
    CHECK_EQ(weft_blocking(wait_at_gate, NULL), -EAGAIN);
    for (unsigned nth = 1;; nth++) {
        weft__stop_helpers();
        fault_clear();
        fault_alloc(nth);
        int result = weft_blocking(wait_at_gate, NULL);
        bool failed = fault_clear();
        CHECK_EQ(result, failed ? -ENOMEM : 0);
        CHECK_EQ(finished, !failed);
        if (!failed)
            break;
    }
    // One helper is enough.
    fault_call("pthread_create", FAULT_EVERY, EAGAIN);
    gate_open = false;
    CHECK_OK(weft_go(block_at_gate, NULL));
    CHECK_OK(weft_go(open_gate, NULL));
    block_at_gate(NULL);
    CHECK_EQ(fault_clear(), 1);
}

static void *fork_and_run(void *unused MAYBE_UNUSED)
{
    pid_t child = fork();
    if (child == 0) {
        parity_run_tasks(1, round_trips);
        parity_end_child();
    }
    CHECK_EQ(parity_reap(child), 0);
    return NULL;
}

TASK_TEST(a_forked_child_gets_helpers_of_its_own)
{
    if (under_tsan() || under_emulator())
        test_skip("a forked child cannot start threads here");
    check_round_trip(true);
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, fork_and_run, NULL));
    CHECK_OK(pthread_join(thread, NULL));
    check_round_trip(true);
}

static bool report_at_exit;

// After the library's own destructors.
__attribute__((destructor(101))) static void report_helper(void)
{
    if (!report_at_exit)
        return;
    WAIT_UNTIL(!thread_exists(helper_id));
    fputs("the helper has ended", stderr);
}

static void use_a_plain_scheduler_and_exit(void *unused MAYBE_UNUSED)
{
    weft_scheduler *scheduler;
    weft_scheduler_options options = {.workers = 1, .driver = &weft_basic_driver};
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, round_trips, NULL));
    weft_scheduler_destroy(scheduler);
    report_at_exit = true;
    exit(0);
}

TEST(given_helpers_of_a_plain_scheduler_end_at_exit)
{
    struct child_result result;
    run_in_child(&result, use_a_plain_scheduler_and_exit, NULL);
    CHECK_CONTAINS(result.output, "the helper has ended");
}

static void exit_now(void *unused MAYBE_UNUSED)
{
    SLEEP_UNTIL(running == 1);
    exit(7);
}

static void exit_while_blocked(void *unused MAYBE_UNUSED)
{
    CHECK_OK(weft_go(exit_now, NULL));
    block_at_gate(NULL);
}

static void run_and_exit(void *unused MAYBE_UNUSED)
{
    parity_run_tasks(1, exit_while_blocked);
}

TEST(given_exit_does_not_wait_for_a_busy_helper)
{
    if (under_valgrind() || under_tsan())
        test_skip("what is left at such an exit counts as a leak");
    struct child_result result;
    run_in_child(&result, run_and_exit, NULL);
    CHECK_EQ(result.status, 7);
}
