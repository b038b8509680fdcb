// The harness's tools, used as test writers use them. Each of these must pass.
#include "harness.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <weft/box.h>

// As in lab 6 before it is written: the harness must not need any of these.
#define UNWRITTEN(name)                         \
    void unwritten_##name(void) __asm__(#name); \
    void unwritten_##name(void)                 \
    {                                           \
        WEFT_TODO(#name);                       \
    }
UNWRITTEN(read)
UNWRITTEN(write)
UNWRITTEN(close)
UNWRITTEN(poll)
UNWRITTEN(usleep)
UNWRITTEN(nanosleep)
UNWRITTEN(fcntl)

TEST(only_the_nth_allocation_fails)
{
    fault_alloc(2);
    int *first = box_new(1), *second = box_new(2), *third = box_new(3);
    CHECK_NOT_NULL(first);
    CHECK_NULL(second);
    CHECK_NOT_NULL(third);
    CHECK_EQ(count_allocs(), 3);
    CHECK_EQ(fault_clear(), 1);
    CHECK_EQ(fault_fired(), 0);
    free(first);
    free(third);
}

TEST(calls_fail_in_their_own_way)
{
    pthread_mutex_t mutex;
    fault_call("pthread_mutex_init", FAULT_EVERY, EAGAIN);
    fault_call("mprotect", 1, ENOMEM);
    CHECK_EQ(pthread_mutex_init(&mutex, NULL), EAGAIN);
    CHECK_EQ(pthread_mutex_init(&mutex, NULL), EAGAIN);
    CHECK_ERRNO(mprotect(NULL, 0, PROT_NONE), ENOMEM);
    CHECK_EQ(fault_clear(), 3);
    CHECK_OK(pthread_mutex_init(&mutex, NULL));
    CHECK_EQ(count_calls("pthread_mutex_init"), 3);
}

TEST(system_calls_fail_by_number)
{
    fault_syscall(SYS_getpid, 1, EPERM);
    CHECK_EQ(weft__syscall(SYS_gettid, 0, 0, 0, 0, 0, 0), test_thread_id());
    CHECK_EQ(weft__syscall(SYS_getpid, 0, 0, 0, 0, 0, 0), -EPERM);
    CHECK_EQ(weft__syscall(SYS_getpid, 0, 0, 0, 0, 0, 0), getpid());
    CHECK_EQ(count_syscalls(SYS_getpid), 2);
}

TEST(getcontext_returns_twice_through_its_wrapper)
{
    static ucontext_t here;
    static volatile int visits;
    CHECK_OK(getcontext(&here));
    test_note("overwrites the stack below %s", "this frame");
    if (++visits < 3)
        setcontext(&here);
    CHECK_EQ(visits, 3);
}

static bool lying;
int __real_box_add(int left, int right);

int __wrap_box_add(int left, int right)
{
    return lying ? -1 : __real_box_add(left, right);
}

TEST(a_test_wraps_a_function)
{
    int box = 4;
    lying = true;
    box_double(&box);
    CHECK_EQ(box, -1);
}

static void die(void *by_signal)
{
    fputs("goodbye", stderr);
    if (by_signal)
        abort();
    _exit(3);
}

TEST(a_child_dies_alone)
{
    struct child_result child;
    run_in_child(&child, die, &child);
    CHECK_EQ(child.signal, SIGABRT);
    CHECK_STR_EQ(child.output, "goodbye");
    run_in_child(&child, die, NULL);
    CHECK_EQ(child.signal, 0);
    CHECK_EQ(child.status, 3);
}

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_int helper_id;
static atomic_bool spinning = true;

static void *spin_then_block(void *unused)
{
    helper_id = test_thread_id();
    while (spinning)
        continue;
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    test_sleep_ns(20000000);
    return unused;
}

TEST(sleep_is_told_from_spinning_and_a_detached_thread_may_finish)
{
    pthread_t thread;
    pthread_mutex_lock(&gate);
    CHECK_OK(pthread_create(&thread, NULL, spin_then_block, NULL));
    WAIT_UNTIL(helper_id != 0);
    for (int look = 0; look < 10; look++)
        CHECK(!thread_is_asleep(helper_id));
    spinning = false;
    wait_until_asleep(helper_id);
    pthread_detach(thread);
    pthread_mutex_unlock(&gate);
}

TEST(random_numbers_repeat)
{
    CHECK_EQ(test_random(), 0xe220a8397b1dcdaf);
    test_random_seed(0);
    CHECK_EQ(test_random_below(16), 0xe);
    bool slow = under_valgrind() || under_asan() || under_tsan() || under_emulator();
    CHECK_EQ(scaled(100, 1), slow ? 1 : 100);
}
