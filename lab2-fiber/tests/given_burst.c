// In a burst, given/pages.c prepares and frees stacks by the slab.
#include <sys/mman.h>
#include <unistd.h>

#include <weft/fiber.h>

#include "harness.h"
#include "stack.h"

enum {
    COUNT = 2400,
    KEPT_EVERY = 50
};

static weft__stack stacks[COUNT];

static bool is_resident(const char *address)
{
    unsigned char resident = 0;
    return mincore((void *)address, 1, &resident) == 0 && resident;
}

static char *top_page(const weft__stack *stack)
{
    return stack->bottom + stack->size - weft__page_size();
}

static void unmap_most(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < COUNT; i++) {
        if (i % KEPT_EVERY != 0)
            weft__stack_unmap(&stacks[i]);
    }
}

TEST(every_stack_of_a_burst_has_its_guard_and_gives_its_memory_back)
{
    if (under_valgrind() || under_asan() || under_tsan() || under_emulator())
        test_skip("the tool looks at the addresses that the test gives the kernel");
    int ends[2];
    CHECK_OK(pipe(ends));
    for (size_t i = 0; i < COUNT; i++) {
        CHECK_OK(weft__stack_map(&stacks[i], WEFT_STACK_DEFAULT));
        CHECK_ERRNO(write(ends[1], stacks[i].bottom - 1, 1), EFAULT);
        CHECK_ERRNO(write(ends[1], stacks[i].pages.start, 1), EFAULT);
        CHECK(!is_resident(stacks[i].bottom));
        *top_page(&stacks[i]) = 1;
    }
    weft__pages_unmap_many(unmap_most, NULL);
    for (size_t i = 0; i < COUNT; i++)
        CHECK_EQ(is_resident(top_page(&stacks[i])), i % KEPT_EVERY == 0);
    for (size_t i = 0; i < COUNT; i += KEPT_EVERY)
        weft__stack_unmap(&stacks[i]);
    CHECK_EQ(weft__pages_mapped(), 0);
    close(ends[0]);
    close(ends[1]);
}
