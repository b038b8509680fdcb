/* Task 3.1: the run queue, without any scheduler. */
#include "queue_crowd.h"
#include "scheduler_support.h"

static weft__runq *queue;

static void create_queue(void)
{
    queue = weft__runq_create();
    CHECK_NOT_NULL(queue);
}

GRADED_TEST(runq_starts_empty, "3.1", 2,
            "Set every field in create, give NULL if there is no memory, and free it all again.")
{
    for (unsigned nth = 1; !queue; nth++) {
        fault_alloc(nth);
        queue = weft__runq_create();
        CHECK_EQ(queue == NULL, fault_clear() > 0);
    }
    CHECK(weft__runq_is_empty(queue));
    CHECK(!weft__runq_has_shared(queue));
    CHECK(!weft__runq_has_stealable(queue));
    CHECK_NULL(weft__runq_pop(queue));
    weft__runq_destroy(queue);
    weft__runq_destroy(NULL);
}

GRADED_TEST(
    runq_keeps_order_across_both_doors, "3.1", 3,
    "Neither door has priority. If you keep two lists, how do you know which head is older?")
{
    create_queue();
    weft__job jobs[4] = {{0}, {0}, {.stealable = true}, {0}};
    weft__runq_push_local(queue, &jobs[0]);
    weft__runq_push_shared(queue, &jobs[1]);
    weft__runq_push_shared(queue, &jobs[2]);
    weft__runq_push_local(queue, &jobs[3]);
    for (int i = 0; i < 4; i++)
        CHECK_PTR_EQ(weft__runq_pop(queue), &jobs[i]);
    CHECK_NULL(weft__runq_pop(queue));
    weft__runq_destroy(queue);
}

GRADED_TEST(runq_agrees_with_a_model, "3.1", 3,
            "The three questions must be right after every push and pop. A job comes back with "
            "whatever its last queue left in `next` and `order`.")
{
    enum {
        RING = 8
    };
    weft__job jobs[RING] = {0};
    bool shared[RING];
    size_t pushed = 0, popped = 0;
    create_queue();
    unsigned long allocations = count_allocs();
    for (int step = 0; step < 2000; step++) {
        test_note("step %d, with %zu jobs in the queue", step, pushed - popped);
        if (pushed - popped < RING && test_random_below(2)) {
            size_t slot = pushed++ % RING;
            shared[slot] = test_random_below(2);
            jobs[slot].stealable = shared[slot] && test_random_below(2);
            (shared[slot] ? weft__runq_push_shared : weft__runq_push_local)(queue, &jobs[slot]);
        } else {
            weft__job *oldest = popped < pushed ? &jobs[popped++ % RING] : NULL;
            CHECK_PTR_EQ(weft__runq_pop(queue), oldest);
        }
        bool any_shared = false, any_stealable = false;
        for (size_t i = popped; i < pushed; i++) {
            any_shared |= shared[i % RING];
            any_stealable |= jobs[i % RING].stealable;
        }
        CHECK_EQ(weft__runq_is_empty(queue), popped == pushed);
        CHECK_EQ(weft__runq_has_shared(queue), any_shared);
        CHECK_EQ(weft__runq_has_stealable(queue), any_stealable);
    }
    CHECK_EQ(count_allocs(), allocations);
    while (popped++ < pushed)
        CHECK_NOT_NULL(weft__runq_pop(queue));
    weft__runq_destroy(queue);
}

static void use_both_ends(void)
{
    static weft__job local, shared, stealable = {.stealable = true};
    CHECK(!weft__runq_has_stealable(queue));
    weft__runq_push_local(queue, &local);
    weft__runq_push_shared(queue, &shared);
    weft__runq_push_shared(queue, &stealable);
    CHECK(weft__runq_has_shared(queue));
    CHECK(!weft__runq_is_empty(queue));
    CHECK_NOT_NULL(weft__runq_pop(queue));
}

GRADED_TEST(runq_never_walks_the_queue, "3.1", 2,
            "No call of this task may visit every job. What could you keep up to date instead?")
{
    const size_t third = 64 * 1024, count = 3 * third / sizeof(weft__job);
    weft__job *jobs = map_pages(3 * third);
    create_queue();
    for (size_t i = 0; i < count; i++)
        (i % 2 ? weft__runq_push_shared : weft__runq_push_local)(queue, &jobs[i]);
    forbid_pages((char *)jobs + third, third, use_both_ends);
    for (size_t i = 1; i < count + 3; i++)
        CHECK_NOT_NULL(weft__runq_pop(queue));
    weft__runq_destroy(queue);
    unmap_pages(jobs, 3 * third);
}

static weft__job first_job, rival_job;

static void push_first(void)
{
    weft__runq_push_shared(queue, &first_job);
}

static void push_rival(void)
{
    weft__runq_push_shared(queue, &rival_job);
}

GRADED_TEST(runq_keeps_both_of_two_racing_pushes, "3.1", 2,
            "One thread was stopped as it linked its job to the last one, and another pushed.")
{
    weft__job *last = map_pages(sizeof *last);
    create_queue();
    weft__runq_push_shared(queue, last);
    race_at_first_write(last, push_first, push_rival);
    CHECK_PTR_EQ(weft__runq_pop(queue), last);
    weft__job *second = weft__runq_pop(queue), *third = weft__runq_pop(queue);
    CHECK(second == &first_job || third == &first_job);
    CHECK(second == &rival_job || third == &rival_job);
    weft__runq_destroy(queue);
    unmap_pages(last, sizeof *last);
}

static void pop_first(void)
{
    CHECK_PTR_EQ(weft__runq_pop(queue), &first_job);
}

GRADED_TEST(runq_keeps_a_push_that_races_a_pop, "3.1", 2,
            "The owner needs the lock too, whenever it touches what other threads can touch.")
{
    create_queue();
    push_first();
    race_at_first_write(queue, pop_first, push_rival);
    CHECK(weft__runq_has_shared(queue));
    CHECK_PTR_EQ(weft__runq_pop(queue), &rival_job);
    weft__runq_destroy(queue);
}

GRADED_TEST(any_two_queue_calls_can_meet, "3.1", 1,
            "Even a question needs the lock, or an atomic. And all that a call changes, counters "
            "and flags too, belongs in one hold of the lock.")
{
    race_pairs_of_queue_calls(false);
}

GRADED_TEST(runq_survives_a_crowd, "3.1", 1,
            "Which fields can two threads reach at once, and what guards each of them?")
{
    crowd_a_queue(false);
}
