/* Tasks 1.6 and 1.7: the bounded queue. */
#include <weft/queue.h>

#include "interleave.h"
#include "side_call.h"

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

static atomic_int last_pushed;
static atomic_uint popped_set;

static int push_the_next(void)
{
    return push_number(++last_pushed);
}

static int pop_into_the_set(void)
{
    int number = pop_number();
    if (number < 1 || number > last_pushed || (popped_set >> number & 1))
        FAIL("pop gave %d, which was never pushed or has been popped before", number);
    popped_set |= 1U << number;
    return 0;
}

/* Three threads sleep in `blocked`, and three calls of `enabler` in a row must free them all. */
static void check_wakes_all(int (*blocked)(void), int (*enabler)(void))
{
    side_call sleepers[3];
    forbid_short_waits();
    for (int i = 0; i < 3; i++)
        side_block(&sleepers[i], blocked);
    side_check_not_polling(&sleepers[0]);
    hold_woken_threads();
    for (int i = 0; i < 3; i++)
        CHECK_GE(enabler(), 0);
    release_woken_threads();
    for (int i = 0; i < 3; i++)
        CHECK_GE(side_finish(&sleepers[i]), 0);
}

static int pop_with_false_alarms(void)
{
    wake_spuriously(2);
    return pop_number();
}

static int push_with_false_alarms(void)
{
    wake_spuriously(2);
    return push_7();
}

GRADED_TEST(queue_pop_sleeps_while_empty, "1.6", 3,
            "Every push, of either kind, must wake a popper, which must then look again, also for "
            "the place of the oldest item.")
{
    make_queue(3, 0);
    check_wakes_all(pop_with_false_alarms, push_7);
    check_wakes_all(pop_number, try_push_7);
    check_wakes_all(pop_into_the_set, push_the_next);
    CHECK_EQ(try_pop_number(), -EAGAIN);
    weft_queue_destroy(queue);
}

GRADED_TEST(queue_push_sleeps_while_full, "1.6", 3,
            "Every pop, of either kind, must wake a pusher, which must then look again, also for "
            "the place of the free slot.")
{
    make_queue(3, 3);
    check_wakes_all(push_with_false_alarms, pop_number);
    check_wakes_all(push_7, try_pop_number);
    check_wakes_all(push_the_next, try_pop_number);
    CHECK_EQ(try_push_7(), -EAGAIN);
    for (int i = 0; i < 3; i++)
        pop_into_the_set();
    CHECK_OK(push_7());
    weft_queue_destroy(queue);
}

static int successes;

static void count_a_push(void)
{
    int result = try_push_7();
    successes += result == 0;
}

static void count_a_pop(void)
{
    int result = try_pop_number();
    successes += result >= 0;
}

static int rival_got;

static void pop_as_a_rival(void)
{
    rival_got = try_pop_number();
}

/* The queue has one slot, which the rival uses as soon as it can. */
static void check_slot_is_used_under_the_lock(unsigned gap)
{
    rival_in_gap(gap, pop_as_a_rival);
    CHECK_OK(push_number(9));
    rival_finish();
    int popped = rival_got == -EAGAIN ? try_pop_number() : rival_got;
    CHECK_EQ(popped, 9);

    CHECK_OK(push_number(8));
    successes = 0;
    rival_in_gap(gap, count_a_push);
    CHECK_EQ(pop_number(), 8);
    rival_finish();
    CHECK_EQ(try_pop_number(), successes ? 7 : -EAGAIN);
}

GRADED_TEST(
    queue_calls_are_atomic, "1.6", 2,
    "Between checking for room, or for an item, and using its slot, nobody else may get in.")
{
    make_queue(1, 0);
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        void (*calls[])(void) = {count_a_push, count_a_pop};
        for (int i = 0; i < 2; i++) {
            successes = 0;
            rival_in_gap(gap, calls[i]);
            calls[i]();
            rival_finish();
            CHECK_EQ(successes, 1);
        }
        rival_in_gap(gap, count_a_push);
        CHECK_EQ(pop_number(), 7);
        rival_finish();

        CHECK_OK(push_7());
        rival_in_gap(gap, count_a_pop);
        CHECK_OK(push_number(8));
        rival_finish();
        CHECK_EQ(try_pop_number(), 8);
        check_slot_is_used_under_the_lock(gap);
    }
    weft_queue_destroy(queue);
}

GRADED_TEST(queue_wakes_a_latecomer, "1.6", 1,
            "A thread begins to wait in the middle of your call. Does the signal come after that?")
{
    make_queue(1, 0);
    for (unsigned gap = 1; gap <= GAPS; gap++)
        CHECK_EQ(side_run_in_gap(gap, count_a_push, pop_number), 7);
    CHECK_OK(push_7());
    for (unsigned gap = 1; gap <= GAPS; gap++)
        CHECK_OK(side_run_in_gap(gap, count_a_pop, push_7));
    weft_queue_destroy(queue);
}

static void snatch_the_item(void)
{
    if (try_pop_number() == 7)
        rival_in_wait(count_a_push);
}

static void snatch_the_room(void)
{
    if (try_push_7() == 0)
        rival_in_wait(count_a_pop);
}

GRADED_TEST(
    queue_waits_again_after_losing_a_race, "1.6", 1,
    "If you unlock between waiting and acting, another thread can take the item or the room.")
{
    make_queue(1, 0);
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        rival_in_gap(gap, snatch_the_room);
        CHECK_OK(push_7());
        rival_finish();
        rival_in_gap(gap, snatch_the_item);
        CHECK_EQ(pop_number(), 7);
        rival_finish();
        CHECK_EQ(try_pop_number(), -EAGAIN);
    }
    weft_queue_destroy(queue);
}

static int share(void)
{
    return (int)scaled(1000, 30);
}

static int produce(void)
{
    for (int number = 1; number <= share(); number++)
        CHECK_OK(push_number(number));
    return 0;
}

static int consume(void)
{
    int sum = 0;
    for (int i = 0; i < share(); i++)
        sum += pop_number();
    return sum;
}

/* Two threads sleep in `first`. One is woken, but before it runs, a third sleeps in `second`. */
static void check_wakes_the_right_kind(int items, int (*first)(void), int (*second)(void))
{
    side_call calls[3];
    make_queue(1, items);
    side_block(&calls[0], first);
    side_block(&calls[1], first);
    hold_woken_threads();
    CHECK_GE(second(), 0);
    side_start(&calls[2], second);
    side_settle(&calls[2]);
    release_woken_threads();
    for (int i = 0; i < 3; i++)
        CHECK_GE(side_finish(&calls[i]), 0);
    weft_queue_destroy(queue);
}

GRADED_TEST(queue_serves_many_threads, "1.6", 2,
            "With pushers and poppers both asleep, can your signal wake the wrong kind?")
{
    check_wakes_the_right_kind(0, pop_number, push_7);
    check_wakes_the_right_kind(1, push_7, pop_number);

    side_call producers[4], consumers[4];
    make_queue(1, 0);
    for (int i = 0; i < 4; i++)
        side_block(&consumers[i], consume);
    for (int i = 0; i < 4; i++)
        side_start(&producers[i], produce);
    int sum = 0;
    for (int i = 0; i < 4; i++)
        sum += side_finish(&producers[i]) + side_finish(&consumers[i]);
    CHECK_EQ(sum, 4 * share() * (share() + 1) / 2);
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

static void check_close_ends(int (*blocked)(void))
{
    side_call sleepers[3];
    for (int i = 0; i < 3; i++)
        side_block(&sleepers[i], blocked);
    weft_queue_close(queue);
    for (int i = 0; i < 3; i++)
        CHECK_EQ(side_finish(&sleepers[i]), -EPIPE);
}

/* The same, just after `enabler` has woken one of them. Gives how many calls succeeded. */
static int close_right_after(int (*enabler)(void), int (*blocked)(void))
{
    side_call sleepers[3];
    test_note("one sleeper has been woken, but has not run yet");
    for (int i = 0; i < 3; i++)
        side_block(&sleepers[i], blocked);
    hold_woken_threads();
    CHECK_GE(enabler(), 0);
    weft_queue_close(queue);
    release_woken_threads();
    int succeeded = 0;
    for (int i = 0; i < 3; i++)
        succeeded += side_finish(&sleepers[i]) != -EPIPE;
    return succeeded;
}

GRADED_TEST(close_wakes_every_popper, "1.7", 2,
            "How many threads does a signal wake, and will their loops let them out?")
{
    make_queue(1, 0);
    check_close_ends(pop_number);
    weft_queue_destroy(queue);

    make_queue(1, 0);
    CHECK_EQ(close_right_after(push_7, pop_number), 1);
    weft_queue_destroy(queue);
}

GRADED_TEST(close_wakes_every_pusher, "1.7", 2, "Pushers sleep too, and must not add their items.")
{
    make_queue(1, 1);
    check_close_ends(push_7);
    CHECK_EQ(pop_number(), 7);
    CHECK_EQ(pop_number(), -EPIPE);
    weft_queue_destroy(queue);

    make_queue(1, 1);
    int pushed = close_right_after(pop_number, push_7);
    CHECK_EQ(pop_number(), pushed ? 7 : -EPIPE);
    CHECK_LE(pushed, 1);
    weft_queue_destroy(queue);
}

static void close_queue(void)
{
    weft_queue_close(queue);
}

GRADED_TEST(close_wakes_a_latecomer, "1.7", 1,
            "A thread begins to wait in the middle of close. Set the flag before you wake anyone.")
{
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        for (int items = 0; items < 2; items++) {
            make_queue(1, items);
            CHECK_EQ(side_run_in_gap(gap, close_queue, items ? push_7 : pop_number), -EPIPE);
            weft_queue_destroy(queue);
        }
    }
}

static void push_and_close(void)
{
    CHECK_OK(push_7());
    close_queue();
}

static void pop_and_close(void)
{
    CHECK_EQ(pop_number(), 7);
    close_queue();
}

GRADED_TEST(close_can_race_with_other_calls, "1.7", 2,
            "The flag is shared state like the rest. A popper that wakes to find both an item and "
            "the flag takes the item; a pusher that wakes to find room and the flag fails.")
{
    for (unsigned gap = 1; gap <= GAPS; gap++) {
        make_queue(1, 0);
        rival_in_gap(gap, push_and_close);
        CHECK_EQ(pop_number(), 7);
        rival_finish();
        weft_queue_destroy(queue);

        make_queue(1, 1);
        rival_in_gap(gap, pop_and_close);
        CHECK_EQ(push_7(), -EPIPE);
        rival_finish();
        weft_queue_destroy(queue);

        make_queue(1, 0);
        rival_in_gap(gap, close_queue);
        close_queue();
        rival_finish();
        weft_queue_destroy(queue);
    }
}
