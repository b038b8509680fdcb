/* Tasks 1.6 and 1.7: the queue, one call at a time. The races are in explore_queue.c. */
#include <weft/queue.h>

#include "side_call.h"
#include "spies.h"

static weft_queue *queue;

/* Items are small numbers, carried as pointers. */
static int push_number(intptr_t number)
{
    return weft_queue_push(queue, (void *)number);
}

static int push_7(void)
{
    return push_number(7);
}

static int try_push_7(void)
{
    return weft_queue_try_push(queue, (void *)7);
}

/* These three give the number, or the error. */
static int number_from(int (*pop)(weft_queue *, void **))
{
    void *const untouched = &queue;
    void *item = untouched;
    int error = pop(queue, &item);
    if (error && item != untouched)
        FAIL("a pop that failed wrote to *item");
    return error ? error : (int)(intptr_t)item;
}

static int pop_number(void)
{
    return number_from(weft_queue_pop);
}

static int try_pop_number(void)
{
    return number_from(weft_queue_try_pop);
}

static void make_queue(size_t capacity, int items)
{
    CHECK_OK(weft_queue_create(&queue, capacity));
    for (int i = 0; i < items; i++)
        CHECK_OK(push_7());
}

GRADED_TEST(queue_is_first_in_first_out, "1.6", 2,
            "It holds exactly `capacity` items, NULL among them, also after the ring has wrapped.")
{
    for (int capacity = 1; capacity <= 5; capacity++) {
        make_queue((size_t)capacity, 0);
        intptr_t pushed = 0, popped = 0;
        for (int step = 0; step < 200; step++) {
            test_note("capacity %d, after %ld pushes and %ld pops", capacity, pushed, popped);
            bool waits = test_random_below(2);
            if (test_random_below(2)) {
                if (pushed - popped == capacity)
                    CHECK_EQ(try_push_7(), -EAGAIN);
                else if (waits)
                    CHECK_OK(push_number(pushed++));
                else
                    CHECK_OK(weft_queue_try_push(queue, (void *)pushed++));
            } else if (pushed == popped) {
                CHECK_EQ(try_pop_number(), -EAGAIN);
            } else {
                CHECK_EQ(waits ? pop_number() : try_pop_number(), popped++);
            }
        }
        weft_queue_destroy(queue);
    }
}

GRADED_TEST(queue_can_be_large, "1.6", 1,
            "Count in size_t. A pop must not move or visit the other items: use a ring.")
{
    int capacity = (int)scaled(1000000, 300);
    make_queue((size_t)capacity, 0);
    for (int i = 0; i < capacity; i++)
        CHECK_OK(weft_queue_try_push(queue, (void *)(intptr_t)i));
    CHECK_EQ(try_push_7(), -EAGAIN);
    for (int i = 0; i < capacity; i++)
        CHECK_EQ(try_pop_number(), i);
    weft_queue_destroy(queue);
}

/* Creates a queue while a fault is armed, and says whether that made it fail. */
static bool create_fails_with(int error)
{
    weft_queue *const untouched = queue;
    int result = weft_queue_create(&queue, 4);
    CHECK_EQ(result, fault_clear() ? -error : 0);
    if (result == 0)
        weft_queue_destroy(queue);
    else
        CHECK_PTR_EQ(queue, untouched);
    queue = untouched;
    check_all_destroyed();
    return result != 0;
}

GRADED_TEST(queue_create_fails_cleanly, "1.6", 2,
            "Can capacity * sizeof(void *) wrap round? If a later step fails, who undoes the "
            "earlier ones? Write *out last.")
{
    weft_queue *const untouched = (weft_queue *)&queue;
    queue = untouched;
    weft_queue_destroy(NULL);
    CHECK_EQ(weft_queue_create(&queue, 0), -EINVAL);
    CHECK_EQ(weft_queue_create(&queue, SIZE_MAX / sizeof(void *) + 2), -ENOMEM);
    if (!under_valgrind()) { /* which takes the very request for an error */
        CHECK_EQ(weft_queue_create(&queue, SIZE_MAX / sizeof(void *)), -ENOMEM);
        CHECK_EQ(weft_queue_create(&queue, SIZE_MAX), -ENOMEM);
    }
    CHECK_PTR_EQ(queue, untouched);
    unsigned nth = 0;
    do {
        test_note("allocation %u fails, if there is one", ++nth);
        fault_alloc(nth);
    } while (create_fails_with(ENOMEM));
    const char *calls[] = {"pthread_mutex_init", "pthread_cond_init"};
    for (int i = 0; i < 2; i++) {
        nth = 0;
        do {
            test_note("call %u of %s fails, if there is one", ++nth, calls[i]);
            fault_call(calls[i], nth, EAGAIN);
        } while (create_fails_with(EAGAIN));
    }
}

/* A thread sleeps in `blocked` until `enabler` is called. Gives the result of `blocked`. */
static int sleep_until(int (*blocked)(void), int (*enabler)(void))
{
    side_call sleeper;
    side_block(&sleeper, blocked);
    check_does_not_poll(sleeper.id);
    CHECK_GE(enabler(), 0);
    return side_finish(&sleeper);
}

GRADED_TEST(queue_pop_sleeps_while_empty, "1.6", 1,
            "A popper sleeps; it does not spin or poll. Every push, of either kind, must wake one.")
{
    make_queue(3, 0);
    CHECK_EQ(sleep_until(pop_number, push_7), 7);
    CHECK_EQ(sleep_until(pop_number, try_push_7), 7);
    CHECK_EQ(try_pop_number(), -EAGAIN);
    weft_queue_destroy(queue);
}

GRADED_TEST(queue_push_sleeps_while_full, "1.6", 1,
            "A pusher sleeps; it does not spin or poll. Every pop, of either kind, must wake one.")
{
    make_queue(3, 3);
    CHECK_OK(sleep_until(push_7, pop_number));
    CHECK_OK(sleep_until(push_7, try_pop_number));
    CHECK_EQ(try_push_7(), -EAGAIN);
    weft_queue_destroy(queue);
}

GRADED_TEST(close_keeps_what_was_pushed, "1.7", 2,
            "A push fails once the queue is closed; a pop only once it is also empty.")
{
    make_queue(2, 2);
    weft_queue_close(queue);
    CHECK_EQ(try_push_7(), -EPIPE);
    CHECK_EQ(push_7(), -EPIPE);
    CHECK_EQ(pop_number(), 7);
    weft_queue_close(queue);
    CHECK_EQ(push_7(), -EPIPE);
    CHECK_EQ(try_pop_number(), 7);
    CHECK_EQ(try_pop_number(), -EPIPE);
    CHECK_EQ(pop_number(), -EPIPE);
    weft_queue_destroy(queue);
}

static int close_queue(void)
{
    weft_queue_close(queue);
    return 0;
}

GRADED_TEST(close_ends_a_sleeping_call, "1.7", 2,
            "Pushers sleep too, and must not add their items. Will each loop let its thread out?")
{
    make_queue(1, 0);
    CHECK_EQ(sleep_until(pop_number, close_queue), -EPIPE);
    weft_queue_destroy(queue);

    make_queue(1, 1);
    CHECK_EQ(sleep_until(push_7, close_queue), -EPIPE);
    CHECK_EQ(pop_number(), 7);
    CHECK_EQ(pop_number(), -EPIPE);
    weft_queue_destroy(queue);
}
