#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probes.h"

/* The kernel reports a bad address with EFAULT, where our own read of it would crash. */
static bool can_read(const char *address)
{
    int ends[2];
    CHECK_OK(pipe(ends));
    bool readable = syscall(SYS_write, ends[1], address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

void check_guarded(const weft__stack *stack)
{
    CHECK_PTR_EQ(stack->bottom, stack->pages.start + weft__guard_size());
    CHECK_EQ(stack->pages.size, weft__guard_size() + stack->size);
    if (under_valgrind()) /* which would report the looks themselves */
        return;
    for (const char *page = stack->pages.start; page < stack->bottom; page += weft__page_size())
        if (can_read(page))
            FAIL("the page %td bytes below the stack is not guarded", stack->bottom - page);
    CHECK(can_read(stack->bottom));
    CHECK(can_read(stack->bottom + stack->size - 1));
}

size_t resident_pages(const weft__stack *stack)
{
    static unsigned char resident[1024];
    size_t pages = stack->size / weft__page_size(), count = 0;
    CHECK_LE(pages, sizeof resident);
    CHECK_OK(mincore(stack->bottom, stack->size, resident));
    for (size_t i = 0; i < pages; i++)
        count += resident[i] & 1;
    return count;
}

void make_guards_fail(void)
{
    fault_call("madvise", FAULT_EVERY, EINVAL);
    fault_call("mprotect", FAULT_EVERY, ENOMEM);
}

/* More values are alive across the call than there are callee-saved registers, on x86-64 and on
 * aarch64, so an optimising compiler uses every one. */
#define EACH_VALUE(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define LOAD(n)                       \
    long integer##n = source + n;     \
    double real##n = real_source + n; \
    __asm__ volatile("" : "+r"(integer##n), "+" REAL_REGISTER(real##n));
#define COMPARE(n) damaged += (integer##n != source + n) + (real##n != real_source + n);
#if defined(__aarch64__)
#define REAL_REGISTER "w"
#else
#define REAL_REGISTER "m"
#endif

void check_registers_across(void (*pause)(void), long seed)
{
    volatile long source = seed;
    volatile double real_source = (double)seed;
    EACH_VALUE(LOAD)
    pause();
    int damaged = 0;
    EACH_VALUE(COMPARE)
    if (damaged)
        FAIL("%d local variables changed across a switch", damaged);
}

void check_alignment(void)
{
    _Alignas(16) char text[16];
    volatile uintptr_t address = (uintptr_t)text;
    CHECK_EQ(address % 16, 0);
    /* On a misaligned stack, this is where real programs crash. */
    snprintf(text, sizeof text, "%.1f", 2.5);
    CHECK_STR_EQ(text, "2.5");
}

void check_rounding(int mode)
{
    CHECK_EQ(fegetround(), mode);
    if (under_valgrind()) /* whose arithmetic always rounds to nearest */
        return;
    volatile double one = 1, minus_one = -1, three = 3;
    volatile double third = one / three, minus_third = minus_one / three;
    double bias = third + minus_third;
    CHECK_EQ(bias > 0 ? FE_UPWARD : bias < 0 ? FE_DOWNWARD : FE_TONEAREST, mode);
}

struct errand {
    void (*function)(void *);
    void *arg;
};

static void *run_errand(void *arg)
{
    struct errand *errand = arg;
    errand->function(errand->arg);
    return NULL;
}

void on_another_thread(void (*function)(void *), void *arg)
{
    pthread_t thread;
    struct errand errand = {function, arg};
    CHECK_OK(pthread_create(&thread, NULL, run_errand, &errand));
    CHECK_OK(pthread_join(thread, NULL));
}
