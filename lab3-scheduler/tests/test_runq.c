/* Task 3.1: the run queue, without any scheduler. */
#include <sys/mman.h>

#include "scheduler_support.h"

static weft__runq *queue;

static void create_queue(void)
{
    queue = weft__runq_create();
    CHECK_NOT_NULL(queue);
}

GRADED_TEST(runq_starts_empty, "3.1", 1,
            "Set every field in create, give NULL if there is no memory, and free it all again.")
{
    for (unsigned nth = 1; !queue; nth++) {
        fault_alloc(nth);
        queue = weft__runq_create();
        CHECK_EQ(queue == NULL, fault_clear() > 0);
    }
    CHECK(weft__runq_is_empty(queue));
    CHECK(!weft__runq_has_remote(queue));
    CHECK(!weft__runq_has_stealable(queue));
    CHECK_NULL(weft__runq_pop(queue));
    weft__runq_destroy(queue);
    weft__runq_destroy(NULL);
}

GRADED_TEST(
    runq_keeps_order_across_both_kinds_of_push, "3.1", 2,
    "Neither kind has priority. If you keep two lists, how do you know which head is older?")
{
    create_queue();
    weft__job jobs[4] = {{0}, {0}, {.stealable = true}, {0}};
    weft__runq_push_local(queue, &jobs[0]);
    weft__runq_push_remote(queue, &jobs[1]);
    weft__runq_push_remote(queue, &jobs[2]);
    weft__runq_push_local(queue, &jobs[3]);
    for (int i = 0; i < 4; i++)
        CHECK_PTR_EQ(weft__runq_pop(queue), &jobs[i]);
    CHECK_NULL(weft__runq_pop(queue));
    weft__runq_destroy(queue);
}

GRADED_TEST(runq_agrees_with_a_model, "3.1", 2,
            "The three questions must be right after every push and pop. A job comes back with "
            "whatever its last queue left in `next` and `order`.")
{
    enum {
        RING = 8
    };
    weft__job jobs[RING] = {0};
    bool remote[RING];
    size_t pushed = 0, popped = 0;
    create_queue();
    unsigned long allocations = count_allocs();
    for (int step = 0; step < 2000; step++) {
        test_note("step %d, with %zu jobs in the queue", step, pushed - popped);
        if (pushed - popped < RING && test_random_below(2)) {
            size_t slot = pushed++ % RING;
            remote[slot] = test_random_below(2);
            jobs[slot].stealable = remote[slot] && test_random_below(2);
            (remote[slot] ? weft__runq_push_remote : weft__runq_push_local)(queue, &jobs[slot]);
        } else {
            weft__job *oldest = popped < pushed ? &jobs[popped++ % RING] : NULL;
            CHECK_PTR_EQ(weft__runq_pop(queue), oldest);
        }
        bool any_remote = false, any_stealable = false;
        for (size_t i = popped; i < pushed; i++) {
            any_remote |= remote[i % RING];
            any_stealable |= jobs[i % RING].stealable;
        }
        CHECK_EQ(weft__runq_is_empty(queue), popped == pushed);
        CHECK_EQ(weft__runq_has_remote(queue), any_remote);
        CHECK_EQ(weft__runq_has_stealable(queue), any_stealable);
    }
    CHECK_EQ(count_allocs(), allocations);
    while (popped++ < pushed)
        CHECK_NOT_NULL(weft__runq_pop(queue));
    weft__runq_destroy(queue);
}

static void use_both_ends(void)
{
    static weft__job local, remote, stealable = {.stealable = true};
    CHECK(!weft__runq_has_stealable(queue));
    weft__runq_push_local(queue, &local);
    weft__runq_push_remote(queue, &remote);
    weft__runq_push_remote(queue, &stealable);
    CHECK(weft__runq_has_remote(queue));
    CHECK(!weft__runq_is_empty(queue));
    CHECK_NOT_NULL(weft__runq_pop(queue));
}

GRADED_TEST(runq_never_walks_the_queue, "3.1", 2,
            "No call of this task may visit every job. What could you keep up to date instead?")
{
    const size_t third = 64 * 1024, count = 3 * third / sizeof(weft__job);
    weft__job *jobs =
        mmap(NULL, 3 * third, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK_PTR_NE(jobs, MAP_FAILED);
    create_queue();
    for (size_t i = 0; i < count; i++)
        (i % 2 ? weft__runq_push_remote : weft__runq_push_local)(queue, &jobs[i]);
    test_note("the jobs in the middle of a long queue are protected: touching one is a crash");
    CHECK_OK(mprotect((char *)jobs + third, third, PROT_NONE));
    use_both_ends();
    CHECK_OK(mprotect((char *)jobs + third, third, PROT_READ | PROT_WRITE));
    test_note("emptying the queue");
    for (size_t i = 1; i < count + 3; i++)
        CHECK_NOT_NULL(weft__runq_pop(queue));
    weft__runq_destroy(queue);
    CHECK_OK(munmap(jobs, 3 * third));
}
