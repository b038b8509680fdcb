/* The dump and the watchdog. */
#include <pthread.h>
#include <signal.h>

#include "debug/symbols.h"
#include "given_support.h"

static bool has_backtraces(void)
{
    return strcmp(weft_fiber_backend(), "ucontext") != 0;
}

VISIBLE static const char *take_dump(void)
{
    int fd = memfd_create("dump", 0);
    errno = EDOM;
    CHECK_OK(weft_dump(fd));
    CHECK_EQ(errno, EDOM);
    const char *text = text_of(fd);
    close(fd);
    return text;
}

/* The lines below the one that ends in `heading`, as far as they are about that task. */
static const char *entry(const char *dump, const char *heading)
{
    static char lines[8192];
    CHECK_CONTAINS(dump, heading);
    const char *start = strstr(dump, heading) + strlen(heading), *end = start;
    while (strncmp(end, "\n    ", 5) == 0)
        end = strchr(end + 1, '\n');
    snprintf(lines, sizeof lines, "%.*s", (int)(end - start), start);
    return lines;
}

static void check_last_frame(const char *lines, const char *function)
{
    if (has_backtraces())
        CHECK_CONTAINS(strrchr(lines, '\n'), function);
    else
        CHECK_CONTAINS(lines, "no backtrace: the ucontext switch gives none");
}

static atomic_int steps;

VISIBLE TASK(wait_in_a_static_function)
{
    void *result = wait_for_ever(NULL);
    steps++;
    return result;
}

VISIBLE TASK(yield_until_cancelled)
{
    while (!weft_cancelled())
        weft_yield();
    return boxed(-ECANCELED);
}

TEST_ON(2, a_dump_shows_each_task_with_its_state_and_its_own_frames)
{
    CHECK_OK(weft_set_name("dumper"));
    weft_task *tasks[] = {
        parked(SPAWN(wait_in_a_static_function, NULL, .name = "near", .pinned = true)),
        parked(SPAWN(wait_in_a_static_function, NULL, .name = "far", .pinned = true, .worker = 1)),
        SPAWN(yield_until_cancelled, NULL, .name = "busy\nworker 9:\033\177", .pinned = true),
    };
    weft_yield();
    const char *dump = take_dump();
    CHECK_CONTAINS(dump, "weft: scheduler 0\nworker 0: 3 tasks\n");
    CHECK_CONTAINS(dump, "\nworker 1: 1 task\n");
    check_last_frame(entry(dump, "\"near\" parked: for ever"), " wait_in_a_static_function (");
    check_last_frame(entry(dump, "\"far\" parked: for ever"), " wait_in_a_static_function (");
    check_last_frame(entry(dump, "\"busy?worker 9:??\" ready"), " yield_until_cancelled (");
    CHECK_CONTAINS(dump, "\"dumper\" running\n      take_dump (");
    CHECK_EQ(occurrences(dump, " weft__") + occurrences(dump, "backtrace ("), 0);
    for (int i = 0; i < 3; i++)
        cancel_and_join(tasks[i]);
}

TASK(dump_from_here)
{
    return (void *)take_dump();
}

TEST_ON(1, a_dump_reaches_frames_that_are_copied_away)
{
    weft_task *first =
        parked(SPAWN(wait_in_a_static_function, NULL, .name = "a", .shared_stack = true));
    weft_task *second =
        parked(SPAWN(wait_in_a_static_function, NULL, .name = "b", .shared_stack = true));
    const char *dump = take_dump();
    check_last_frame(entry(dump, "\"a\" parked: for ever"), " wait_in_a_static_function (");
    check_last_frame(entry(dump, "\"b\" parked: for ever"), " wait_in_a_static_function (");
    dump = (const char *)joined(SPAWN(dump_from_here, NULL, .shared_stack = true));
    CHECK_CONTAINS(entry(dump, "\"a\" parked: for ever"), "no backtrace: ");
    cancel_and_join(first);
    cancel_and_join(second);
}

TEST_ON(1, a_dump_fits_on_the_smallest_stack)
{
    if (under_asan() || under_tsan())
        test_skip("the sanitizer's own frames do not fit");
    const char *dump =
        (const char *)joined(SPAWN(dump_from_here, NULL, .stack_size = WEFT_STACK_MIN));
    CHECK_CONTAINS(dump, "running\n      take_dump (");
}

VISIBLE static void wait_in_inner_fiber(void *result)
{
    *(void **)result = wait_for_ever(NULL);
}

VISIBLE TASK(resume_inner_fiber)
{
    weft_fiber *inner;
    void *result;
    CHECK_OK(weft_fiber_create(&inner, wait_in_inner_fiber, &result,
                               &(weft_fiber_options){.name = "inner"}));
    CHECK_OK(weft_fiber_resume(inner));
    weft_fiber_destroy(inner);
    return result;
}

TEST_ON(1, a_dump_follows_a_chain_of_fibers)
{
    weft_task *task = parked(SPAWN(resume_inner_fiber, NULL, .name = "outer"));
    const char *lines = entry(take_dump(), "\"outer\" parked: for ever");
    CHECK_CONTAINS(lines, "\"inner\", which it has resumed\n");
    CHECK_CONTAINS(lines, has_backtraces() ? " wait_in_inner_fiber (" : "resumed from");
    check_last_frame(lines, " resume_inner_fiber (");
    cancel_and_join(task);
}

static atomic_bool holding, let_go;

VISIBLE TASK(hold_the_worker)
{
    holding = true;
    WAIT_UNTIL(let_go);
    return NULL;
}

TEST_ON(2, a_dump_shows_where_a_worker_is_stuck)
{
    if (under_tsan())
        test_skip("it holds signals back");
    weft_task *waiting = parked(SPAWN(wait_in_a_static_function, NULL, .name = "behind",
                                      .pinned = true, .worker = 1, .shared_stack = true));
    weft_task *hog = SPAWN(hold_the_worker, NULL, .name = "hog", .pinned = true, .worker = 1);
    WAIT_UNTIL(holding);
    /* On a crowded machine the worker may not get to answer in time. */
    const char *dump;
    while (strstr(dump = take_dump(), "does not answer"))
        continue;
    CHECK_CONTAINS(strrchr(entry(dump, "\"hog\" running"), '\n'), " hold_the_worker (");
    CHECK_EQ(occurrences(dump, "record_backtrace"), 0);
    check_last_frame(entry(dump, "\"behind\" parked: for ever"), " wait_in_a_static_function (");
    let_go = true;
    joined(hog);
    cancel_and_join(waiting);
}

TASK(hold_the_worker_deaf)
{
    sigset_t all;
    sigfillset(&all);
    CHECK_OK(pthread_sigmask(SIG_BLOCK, &all, NULL));
    return hold_the_worker(NULL);
}

TEST_ON(2, a_dump_gives_up_on_a_worker_that_does_not_answer, .seconds = 60)
{
    weft_task *hog = SPAWN(hold_the_worker_deaf, NULL, .pinned = true, .worker = 1);
    WAIT_UNTIL(holding);
    CHECK_CONTAINS(take_dump(), "worker 1: 1 task, not shown because the worker does not answer");
    let_go = true;
    joined(hog);
}

TASK(churn)
{
    for (unsigned i = 0; !let_go; i++) {
        joined(SPAWN(give_back, NULL, .shared_stack = i % 3 == 0,
                     .stack_size = i % 3 == 1 ? 65536 : 0));
        steps++;
    }
    return NULL;
}

TEST(dumps_are_safe_while_tasks_come_and_go, .seconds = 60)
{
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &(weft_scheduler_options){.workers = 2}));
    for (int i = 0; i < 4; i++)
        weft_detach(SPAWN(churn, NULL, .scheduler = scheduler, .shared_stack = i % 2));
    for (size_t i = 0; i < scaled(30, 5); i++) {
        int before = steps;
        WAIT_UNTIL(steps > before);
        CHECK_CONTAINS(take_dump(), "\nworker 1: ");
    }
    let_go = true;
    weft_scheduler_destroy(scheduler);
}

TEST(a_dump_reports_its_failures)
{
    CHECK_STR_EQ(take_dump(), "weft: no scheduler\n");
    CHECK_EQ(weft_dump(-1), -EBADF);
    fault_alloc(1);
    CHECK_EQ(weft_dump(STDERR_FILENO), -ENOMEM);
}

TEST_ON(1, a_dump_without_the_program_s_file_still_has_offsets)
{
    fault_syscall(SYS_openat, FAULT_EVERY, EMFILE);
    CHECK_CONTAINS(take_dump(), "running\n      ? (");
    fault_clear();
    fault_call("mmap", FAULT_EVERY, ENOMEM);
    CHECK_CONTAINS(take_dump(), "running\n      ? (");
    fault_clear();
}

TEST(symbols_come_from_libraries_too)
{
    weft__symbols *symbols = weft__symbols_create();
    weft__symbol symbol = weft__symbol_at(symbols, stderr);
    CHECK_CONTAINS(symbol.file, "libc");
    CHECK_NULL(weft__symbol_at(symbols, symbols).file);
    weft__symbols_destroy(symbols);
}

static void await_stderr(const char *part)
{
    while (!strstr(text_of(STDERR_FILENO), part))
        weft_sleep(BRIEFLY);
}

static void count_signal(int number)
{
    (void)number;
    steps++;
}

TEST_ON(1, a_signal_dumps_until_it_gets_its_handler_back)
{
    capture_stderr();
    signal(SIGUSR1, count_signal);
    CHECK_EQ(weft_dump_on_signal(SIGKILL), -EINVAL);
    CHECK_OK(weft_dump_on_signal(SIGUSR1));
    CHECK_OK(weft_dump_on_signal(SIGUSR1));
    weft_task *task = parked(SPAWN(wait_for_ever, NULL, .name = "sleeper"));
    raise(SIGUSR1);
    await_stderr("\"sleeper\" parked: for ever");
    CHECK_EQ(steps, 0);
    CHECK_OK(weft_dump_on_signal(0));
    raise(SIGUSR1);
    CHECK_EQ(steps, 1);
    cancel_and_join(task);
}

static atomic_bool released;

TASK(block_the_worker)
{
    while (!released)
        test_sleep_ns(BRIEFLY);
    return NULL;
}

TEST(the_watchdog_names_a_blocked_task_once)
{
    capture_stderr();
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &(weft_scheduler_options){.workers = 2}));
    weft_task *idle = parked(SPAWN(wait_for_ever, NULL, .scheduler = scheduler, .name = "idle"));
    weft_task *hog = SPAWN(block_the_worker, NULL, .scheduler = scheduler, .name = "log\nger",
                           .pinned = true, .worker = 1);
    CHECK_OK(weft_watchdog(4 * BRIEFLY));
    await_stderr("weft: fiber \"log?ger\" (id ");
    test_sleep_ns(20 * BRIEFLY);
    CHECK_OK(weft_watchdog(0));
    const char *said = text_of(STDERR_FILENO);
    CHECK_EQ(occurrences(said, "log?ger"), 1);
    CHECK_CONTAINS(strstr(said, "log?ger"), "has held worker 1 for ");
    released = true;
    CHECK_OK(joined(hog));
    cancel_and_join(idle);
    weft_scheduler_destroy(scheduler);
}

TEST_ON(1, the_watchdog_says_nothing_of_short_turns)
{
    capture_stderr();
    CHECK_OK(weft_watchdog(3600 * WEFT_SECOND));
    for (int i = 0; i < 5; i++) {
        test_sleep_ns(BRIEFLY);
        CHECK_OK(weft_watchdog(3600 * WEFT_SECOND)); /* makes it look */
    }
    CHECK_OK(weft_watchdog(0));
    CHECK_STR_EQ(text_of(STDERR_FILENO), "");
}

TEST(the_monitor_reports_that_it_cannot_start)
{
    CHECK_EQ(weft_watchdog(-1), -EINVAL);
    fault_call("pthread_create", FAULT_EVERY, EAGAIN);
    CHECK_EQ(weft_watchdog(1), -EAGAIN);
    CHECK_EQ(weft_dump_on_signal(SIGUSR2), -EAGAIN);
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_DFL);
}

static void raise_dump_signal(void *unused)
{
    (void)unused;
    raise(SIGUSR1);
}

TEST(a_forked_child_has_no_monitor)
{
    CHECK_OK(weft_dump_on_signal(SIGUSR1));
    struct child_result child;
    run_in_child(&child, raise_dump_signal, NULL);
    CHECK_EQ(child.signal, SIGUSR1);
    CHECK_OK(weft_dump_on_signal(0));
}
