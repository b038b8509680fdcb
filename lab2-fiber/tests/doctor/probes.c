/* `make doctor` runs these to see whether the tools tell right code from wrong. They use only given
 * code. A probe's hint is what the grader must say of it; one without a hint must pass. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <ucontext.h>
#include <unistd.h>

#include "annotate.h"
#include "harness.h"

enum {
    STACK_SIZE = 64 * 1024,
    MANY = 100
};

typedef struct fiber {
    weft__stack stack;
    weft__sanitizer sanitizer;
    ucontext_t context;
    void (*body)(void);
} fiber;

static fiber main_fiber, fibers[MANY], *running;
static int *volatile block;

static void enter(void)
{
    weft__sanitizer_arrive(&running->sanitizer, &main_fiber.sanitizer);
    running->body();
    weft__sanitizer_leave(&running->sanitizer, &main_fiber.sanitizer, true);
    setcontext(&main_fiber.context);
}

/* Runs body() to its end on a new guarded stack, which stays until release(). */
static void run(fiber *new, void (*body)(void))
{
    weft__stack *stack = &new->stack;
    CHECK_OK(weft__pages_map(&stack->pages, weft__guard_size() + STACK_SIZE));
    CHECK_OK(weft__pages_guard(stack->pages.start, weft__guard_size()));
    stack->bottom = stack->pages.start + weft__guard_size();
    stack->size = STACK_SIZE;
    weft__annotate_stack_alloc(stack);
    weft__sanitizer_start(&new->sanitizer, stack);

    CHECK_OK(getcontext(&new->context));
    new->context.uc_stack = (stack_t){.ss_sp = stack->bottom, .ss_size = stack->size};
    makecontext(&new->context, enter, 0);
    new->body = body;
    running = new;
    weft__sanitizer_leave(&main_fiber.sanitizer, &new->sanitizer, false);
    CHECK_OK(swapcontext(&main_fiber.context, &new->context));
    weft__sanitizer_arrive(&main_fiber.sanitizer, &new->sanitizer);
}

static void release(fiber *finished)
{
    weft__sanitizer_stop(&finished->sanitizer);
    weft__annotate_stack_free(&finished->stack);
    weft__pages_unmap(&finished->stack.pages);
}

#define PROBE_ON_A_FIBER(name, ...)   \
    static void body_of_##name(void); \
    TEST(name, __VA_ARGS__)           \
    {                                 \
        run(fibers, body_of_##name);  \
        release(fibers);              \
    }                                 \
    static void body_of_##name(void)

static void use_memory(void)
{
    block = malloc(sizeof *block);
    *block = 1;
    free(block);
}

TEST(many_fibers)
{
    for (int i = 0; i < MANY; i++)
        run(&fibers[i], use_memory);
    for (int i = 0; i < MANY; i++)
        release(&fibers[i]);
}

/* The graded tests do these things on purpose. */
PROBE_ON_A_FIBER(closed_and_reused_descriptors)
{
    int fd = eventfd(0, 0);
    CHECK_EQ(dup2(fd, STDIN_FILENO), STDIN_FILENO);
    CHECK_OK(close(fd));
    CHECK_ERRNO(eventfd_write(fd, 1), EBADF);
    CHECK_ERRNO(close(fd), EBADF);
}

PROBE_ON_A_FIBER(open_descriptor, .hint = "leaks a descriptor")
{
    CHECK_GE(eventfd(0, 0), 0);
}

PROBE_ON_A_FIBER(lost_block, .hint = "leaks memory")
{
    block = malloc(sizeof *block);
    block = NULL;
}

PROBE_ON_A_FIBER(use_after_free, .hint = "has a memory error")
{
    use_memory();
    *(volatile int *)block = 2;
}

TEST(lost_stack, .hint = "leaks a stack")
{
    run(fibers, use_memory);
}

static void *set_block(void *value)
{
    block = value;
    return NULL;
}

PROBE_ON_A_FIBER(unordered_writes, .hint = "has a data race")
{
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, set_block, fibers));
    while (!__atomic_load_n(&block, __ATOMIC_RELAXED))
        test_sleep_ns(1000000);
    set_block(NULL);
    CHECK_OK(pthread_join(thread, NULL));
}
