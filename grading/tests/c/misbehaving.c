// Each of these must fail, in its own way, and none may disturb the others.
#include "harness.h"

#include <CUnit/CUnit.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <valgrind/valgrind.h>
#include <weft/box.h>

#define BAD(name, ...) GRADED_TEST(name, "1.4", 1, "A hint.", __VA_ARGS__)

static int *volatile kept;

BAD(crashes)
{
    test_note("round %d", 3);
    printf("last words");
    *kept = 1;
}

BAD(hangs)
{
    WAIT_UNTIL(kept != NULL);
}

BAD(floods, .seconds = 1)
{
    signal(SIGABRT, SIG_IGN);
    for (;;)
        puts("\033[2J\xff flood");
}

BAD(exits_early)
{
    puts("passed");
    exit(0);
}

BAD(kills_the_runner)
{
    kill(getppid(), SIGKILL);
    pause();
}

BAD(loses_memory)
{
    kept = box_new(1);
    kept = NULL;
}

BAD(keeps_memory)
{
    kept = box_new(1);
}

BAD(uses_freed_memory)
{
    kept = box_new(1);
    free(kept);
    *kept = 2;
}

__attribute__((noinline)) void weft__annotate_stack_alloc(void *stack)
{
    VALGRIND_MALLOCLIKE_BLOCK(stack, 4096, 0, 0);
}

BAD(leaks_a_stack)
{
    weft__annotate_stack_alloc(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

BAD(leaks_a_descriptor)
{
    CHECK_GE(eventfd(0, 0), 0);
}

static void *sleep_if(void *forever)
{
    while (forever)
        pause();
    return NULL;
}

BAD(leaves_a_thread_running)
{
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, sleep_if, &thread));
    CHECK_OK(pthread_detach(thread));
}

static void *spin(void *unused)
{
    while (!kept)
        continue;
    return unused;
}

BAD(leaves_a_thread_spinning)
{
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, spin, NULL));
}

BAD(never_joins)
{
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, sleep_if, NULL));
}

static void *fail_in_thread(void *unused)
{
    CHECK_OK(-EINVAL);
    return unused;
}

BAD(fails_in_a_thread)
{
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, fail_in_thread, NULL));
    pthread_join(thread, NULL);
}

static void fail_in_fiber(void)
{
    CHECK_STR_EQ("left", "right");
}

BAD(fails_on_a_small_stack)
{
    enum {
        GUARD = 65536,
        STACK = 16384
    };
    char *memory = mmap(NULL, GUARD + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    CHECK_OK(mprotect(memory, GUARD, PROT_NONE));
    static ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = memory + GUARD, .ss_size = STACK};
    makecontext(&fiber, fail_in_fiber, 0);
    setcontext(&fiber);
}

static void reach_a_stub(void *unused)
{
    WEFT_TODO("1.4", unused);
}

BAD(takes_a_stub_for_an_abort)
{
    struct child_result child;
    run_in_child(&child, reach_a_stub, NULL);
    CHECK_EQ(child.signal, SIGABRT);
}

BAD(skips)
{
    test_skip("no reason");
}

BAD(fails_a_cunit_assertion)
{
    CU_ASSERT_EQUAL(1, 2);
}

BAD(compares_across_signs)
{
    CHECK_EQ(UINT64_MAX, -1);
}

BAD(has_the_wrong_errno)
{
    CHECK_ERRNO(close(-1), EINTR);
}

BAD(has_the_wrong_bytes)
{
    CHECK_MEM_EQ("abc", "abd", 3);
}

BAD(has_the_wrong_pointer)
{
    CHECK_NULL((void *)0x10);
}

BAD(lacks_the_text)
{
    CHECK_CONTAINS(NULL, "part");
}

static int recurse(volatile int depth)
{
    return depth ? recurse(depth + 1) ^ recurse(depth) : 0;
}

BAD(overflows_the_stack)
{
    CHECK_EQ(recurse(1), 0);
}

BAD(misspells_a_fault)
{
    fault_call("mmapp", 1, ENOMEM);
}

// As when an overflow reaches Valgrind's own records, and it gives up.
BAD(dies_of_an_overflow)
{
    kept = malloc(sizeof(int));
    kept[1] = 1;
    if (under_valgrind())
        _exit(1);
    free(kept);
}
