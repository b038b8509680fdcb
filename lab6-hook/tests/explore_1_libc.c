/* Task 6.1: threads that need libc's functions at the same moment. */
#include "explore_support.h"

#include <dlfcn.h>

static weft__libc_slot slots[2];

static void use_both_slots(void *first)
{
    for (size_t i = 0; i < 2; i++) {
        weft__libc_slot *slot = &slots[(i + *(size_t *)first) % 2];
        CHECK_PTR_EQ(weft__libc_function(slot), dlsym(RTLD_NEXT, slot->name));
    }
}

GRADED_EXPLORED_TEST(
    threads_fill_slots_at_once, "6.1", 1,
    "Two threads may find a slot empty together. Does each get the right function, whatever the "
    "other has stored so far?",
    .schedules = 100)
{
    slots[0] = (weft__libc_slot){NULL, "getpid"};
    slots[1] = (weft__libc_slot){NULL, "getppid"};
    size_t first = 0, others_first = by_chance();
    int thread = explore_start("other thread", use_both_slots, &others_first);
    use_both_slots(&first);
    explore_join(thread);
}
