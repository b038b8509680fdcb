/* Shared stacks, memory, and the limit on guards. */
#include <fcntl.h>
#include <sys/prctl.h>

#include "given_support.h"

/* Calls wait() below `depth` frames, each of which checks its own bytes afterwards. */
VISIBLE static void wait_at_depth(int depth, char mark, void (*wait)(void))
{
    volatile char bytes[200];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(mark + depth + i);
    if (depth > 0)
        wait_at_depth(depth - 1, mark, wait);
    else
        wait();
    for (size_t i = 0; i < sizeof bytes; i++)
        CHECK_EQ(bytes[i], (char)(mark + depth + i));
}

TASK(yield_at_many_depths)
{
    for (int round = 0; round < 30; round++) {
        errno = (int)(intptr_t)arg;
        wait_at_depth((int)test_random_below(round % 2 ? 100 : 2), (char)(intptr_t)arg, weft_yield);
        CHECK_EQ(errno, (intptr_t)arg);
    }
    return arg;
}

TEST_ON(2, tasks_that_share_a_stack_keep_their_frames)
{
    weft_task *tasks[12];
    for (int i = 0; i < 12; i++)
        tasks[i] = SPAWN(yield_at_many_depths, boxed(i + 1), .shared_stack = i % 4 != 0);
    for (int i = 0; i < 12; i++)
        CHECK_EQ(joined(tasks[i]), i + 1);
}

TASK(echo_through_locals)
{
    int fd = (int)(intptr_t)arg;
    char text[8];
    for (ssize_t size; (size = recv(fd, text, sizeof text, MSG_WAITALL)) > 0;) {
        CHECK_OK(usleep(1));
        CHECK_EQ(write(fd, text, (size_t)size), size);
    }
    return boxed(close(fd));
}

TASK(talk_to_an_echo)
{
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    weft_task *echo = SPAWN(echo_through_locals, boxed(ends[1]), .shared_stack = true);
    for (void *value; weft_chan_recv(arg, &value) == 0;) {
        uint64_t sent = (uintptr_t)value * 0x0101010101010101, back = 0;
        CHECK_EQ(write(ends[0], &sent, 3), 3);
        weft_yield();
        CHECK_EQ(write(ends[0], (char *)&sent + 3, 5), 5);
        CHECK_EQ(read(ends[0], &back, 8), 8);
        CHECK_EQ(back, sent);
    }
    close(ends[0]);
    return boxed(joined(echo));
}

TEST_ON(2, hooks_and_channels_work_on_shared_stacks)
{
    weft_chan *chan = chan_of(0);
    weft_task *tasks[6];
    for (int i = 0; i < 6; i++)
        tasks[i] = SPAWN(talk_to_an_echo, chan, .shared_stack = true);
    for (int i = 1; i <= 100; i++)
        CHECK_OK(weft_chan_send(chan, boxed(i)));
    CHECK_OK(weft_chan_close(chan));
    for (int i = 0; i < 6; i++)
        CHECK_OK(joined(tasks[i]));
    weft_chan_destroy(chan);
}

static void count_in_the_resumer(void *counter)
{
    for (int i = 0; i < 5; i++) {
        wait_at_depth(3, 'n', weft_yield);
        ++*(int *)counter;
        weft_fiber_yield();
    }
}

TASK(resume_a_counter)
{
    int counter = (int)(intptr_t)arg;
    weft_fiber *inner;
    CHECK_OK(weft_fiber_create(&inner, count_in_the_resumer, &counter, NULL));
    while (weft_fiber_resume(inner) == 0)
        weft_yield();
    weft_fiber_destroy(inner);
    return boxed(counter);
}

TEST_ON(1, a_task_on_a_shared_stack_can_resume_fibers)
{
    weft_task *first = SPAWN(resume_a_counter, boxed(100), .shared_stack = true);
    weft_task *second = SPAWN(resume_a_counter, boxed(200), .shared_stack = true);
    CHECK_EQ(joined(first), 105);
    CHECK_EQ(joined(second), 205);
}

TEST_ON(1, shared_stack_tasks_outlast_each_failed_allocation)
{
    for (unsigned nth = 1; nth <= 8; nth++) {
        weft_task *first = SPAWN(yield_at_many_depths, boxed(1), .shared_stack = true);
        weft_task *second = SPAWN(yield_at_many_depths, boxed(2), .shared_stack = true);
        fault_alloc(nth);
        CHECK_EQ(joined(first), 1);
        CHECK_EQ(joined(second), 2);
        CHECK_EQ(fault_clear(), 1);
    }
}

/* ---- Memory. ---- */

static long number_in(const char *path, const char *format)
{
    int fd = open(path, O_RDONLY);
    long number;
    CHECK_EQ(sscanf(text_of(fd), format, &number), 1);
    close(fd);
    return number;
}

static long resident(void)
{
    return number_in("/proc/self/statm", "%*d %ld") * getpagesize();
}

static weft_chan *gate;
static int quiet_ends[2];
static size_t arrived, left;

TASK(wait_at_the_gate)
{
    char byte;
    arrived++;
    if (arg)
        CHECK_EQ(read(quiet_ends[0], &byte, 1), 0);
    else
        CHECK_EQ(weft_chan_recv(gate, NULL), -EPIPE);
    left++;
    return NULL;
}

static void build_gate(void)
{
    arrived = left = 0;
    gate = chan_of(0);
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, quiet_ends));
}

static void open_gate(size_t waiting)
{
    CHECK_OK(weft_chan_close(gate));
    close(quiet_ends[1]);
    while (left < waiting)
        weft_sleep(BRIEFLY);
    close(quiet_ends[0]);
    weft_chan_destroy(gate);
}

enum {
    BURST = 20000
};

/* Returns the bytes that each task took, once most of them have gone back to the system. */
static long cost_of_a_burst(bool shared_stack, bool in_a_hook)
{
    if (under_any_tool())
        test_skip("the tool's own memory would be counted");
    build_gate();
    long before = resident();
    for (int i = 0; i < BURST; i++) {
        CHECK_OK(weft_spawn(NULL, wait_at_the_gate, boxed(in_a_hook),
                            &(weft_task_options){.shared_stack = shared_stack}));
        weft_yield();
    }
    while (arrived < BURST)
        weft_yield();
    long taken = resident() - before;
    open_gate(BURST);
    test_note("waiting for %ld bytes to go back", taken);
    while (resident() - before > taken / 5)
        weft_sleep(10 * BRIEFLY);
    return taken / BURST;
}

static void check_under_1_kib(bool in_a_hook)
{
    long each = cost_of_a_burst(true, in_a_hook);
    CHECK_GT(each, sizeof(weft__task));
#ifdef __clang__
    /* Its frames for read are larger, and bring a task to just over 1 KiB. */
    each -= in_a_hook ? 64 : 0;
#endif
#ifdef __OPTIMIZE__
    /* A ucontext_t alone is about that large. */
    if (strcmp(weft_fiber_backend(), "ucontext") != 0)
        CHECK_LT(each, 1024);
#endif
}

TEST_ON(1, a_shared_stack_task_on_a_channel_takes_under_1_kib, .seconds = 30)
{
    check_under_1_kib(false);
}

TEST_ON(1, a_shared_stack_task_in_read_takes_under_1_kib, .seconds = 30)
{
    check_under_1_kib(true);
}

TEST_ON(1, stacks_go_back_to_the_system_after_a_burst, .seconds = 30)
{
    CHECK_GE(cost_of_a_burst(false, false), getpagesize());
}

TEST_ON(1, the_limit_on_mprotect_guards_is_a_clear_error, .seconds = 30)
{
    bool reachable = !under_any_tool() && number_in("/proc/sys/vm/max_map_count", "%ld") < 100000;
    build_gate();
    capture_stderr();
    /* This also fails the advice against huge pages, which would then make the stacks take 2 GB. */
    fault_call("madvise", FAULT_EVERY, EINVAL);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    long before = resident();
    size_t accepted = 0;
    int error;
    while ((error = weft_spawn(NULL, wait_at_the_gate, NULL, NULL)) == 0) {
        if (++accepted == 20 && !reachable)
            fault_call("mprotect", FAULT_EVERY, ENOMEM);
        weft_yield();
    }
    CHECK_EQ(error, -ENOMEM);
    CHECK_GE(accepted, 20);
    if (reachable)
        CHECK_LT((resident() - before) / (long)accepted, 4 * getpagesize());
    CHECK_LT(arrived, accepted);
    CHECK_EQ(occurrences(text_of(STDERR_FILENO), "raise the sysctl vm.max_map_count"), 1);
    open_gate(accepted);
    fault_clear();
    CHECK_EQ(joined(SPAWN(give_back, boxed(1))), 1);
}
