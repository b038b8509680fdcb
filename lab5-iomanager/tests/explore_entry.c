// Tasks 5.4 to 5.7: calls on one descriptor's entry must behave as if they came one at a time.
// The waiters' worker stands still meanwhile, and runs at the end to see what they were told.
#include "on_scheduler.h"
#include "quiet_socket.h"

static weft_scheduler *scheduler;
static struct quiet_socket quiet;
static weft__fd_ref ref; // as it was when the waits began
static int direction;
static bool has_callbacks, uses_both_sides;

struct waiter {
    int event, ends, result;
};

static struct waiter waiters[4];

static void end_wait(void *arg, int result)
{
    struct waiter *waiter = arg;
    CHECK_EQ(waiter->ends++, 0);
    waiter->result = result;
}

static void wait_as_task(void *waiter)
{
    end_wait(waiter, weft_io_wait(quiet.fd, ((struct waiter *)waiter)->event, WEFT_NEVER));
}

static void wait_as_callback(void *waiter)
{
    CHECK_OK(weft_io_add(quiet.fd, ((struct waiter *)waiter)->event, end_wait, waiter));
}

// Gives a bit for each side's tasks and callback, and above those, how far the generation has come.
// The caller holds the lock.
static long state_of_entry(void)
{
    long state = ref.entry->generation - ref.generation;
    for (int i = 0; i < 2; i++) {
        const weft__fd_side *side = &ref.entry->sides[i];
        state = state << 2 | !weft__waitlist_is_empty(&side->tasks) << 1 | (side->callback != NULL);
    }
    return state;
}

#define CALL(name) \
    static long name(__attribute__((unused)) void *unused, __attribute__((unused)) long serial)

CALL(look_under_the_lock)
{
    weft__lock(&ref.entry->lock);
    long state = state_of_entry();
    if (state != state_of_entry())
        FAIL("the entry has changed while another thread held its lock");
    weft__unlock(&ref.entry->lock);
    return state;
}

// Whoever is still waiting now stands for the number's next owner, whom no old event may wake.
CALL(pass_number_on)
{
    weft__lock(&ref.entry->lock);
    weft__fd_next_generation(ref.entry);
    long state = state_of_entry();
    weft__unlock(&ref.entry->lock);
    return state;
}

static bool wake_side(int event, int result)
{
    weft__lock(&ref.entry->lock);
    bool any = weft__side_wake(&ref.entry->sides[weft__side_index(event)], result);
    weft__unlock(&ref.entry->lock);
    return any;
}

CALL(side_wake)
{
    return wake_side(direction, -ECANCELED);
}

CALL(report_event)
{
    weft__io_ready(&ref, direction == WEFT_READ ? EPOLLIN : EPOLLOUT);
    return 0;
}

CALL(report_hang_up)
{
    weft__io_ready(&ref, EPOLLHUP);
    return 0;
}

CALL(delete_callback)
{
    return weft_io_delete(quiet.fd, direction);
}

CALL(cancel)
{
    return weft_io_cancel(quiet.fd, direction);
}

CALL(cancel_all)
{
    return weft_io_cancel_all(quiet.fd);
}

CALL(forget)
{
    weft_io_forget(quiet.fd);
    return 0;
}

// The variant picks the direction, and which of a task and a callback wait on each side.
static void *begin_waits(unsigned variant)
{
    ref = current_ref(quiet);
    direction = variant % 2 ? WEFT_READ : WEFT_WRITE;
    for (int i = 0; i < (uses_both_sides ? 4 : 2); i++) {
        waiters[i] =
            (struct waiter){i < 2 ? direction : direction ^ (WEFT_READ | WEFT_WRITE), 0, 1};
        weft_fn how = has_callbacks && i % 2 ? wait_as_callback : wait_as_task;
        if ((variant >> (1 + 2 * i)) % 4 > 0)
            CHECK_OK(weft_scheduler_submit(scheduler, 0, how, &waiters[i]));
    }
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    return NULL;
}

// The state is who was still waiting, and then two digits for what each waiter was told.
static long end_waits(void *unused)
{
    long state = look_under_the_lock(unused, 0);
    wake_side(WEFT_READ, -ECANCELED);
    wake_side(WEFT_WRITE, -ECANCELED);
    CHECK_OK(weft_scheduler_run(scheduler));
    for (size_t i = 0; i < WEFT__LENGTH(waiters); i++)
        state = state * 100 + (1 - waiters[i].result) % 100;
    return state;
}

static void explore(const struct explore_object *entry)
{
    scheduler = scheduler_here();
    quiet = open_quiet();
    explore_calls(entry);
    weft_scheduler_destroy(scheduler);
    close_quiet(quiet);
}

static const struct explore_object entry_with_events = {
    begin_waits, end_waits, .is_ready_as_created = true,
    .calls = {EXPLORE_CALL(report_event), EXPLORE_CALL(report_hang_up), EXPLORE_CALL(side_wake),
              EXPLORE_CALL(pass_number_on), EXPLORE_CALL(look_under_the_lock)}};

GRADED_EXPLORED_TEST(
    event_is_handed_out_in_one_hold_of_the_lock, "5.4", 1,
    "\"Not stale\" is true only while you hold the entry's lock: take it, ask, and "
    "keep it until the side has been woken.",
    .schedules = 40)
{
    explore(&entry_with_events);
}

GRADED_EXPLORED_TEST(callback_is_posted_once, "5.5", 1,
                     "Two threads may see the event. Which of the callback's and its driver's "
                     "fields may they touch?",
                     .schedules = 15)
{
    has_callbacks = true;
    explore(&entry_with_events);
}

GRADED_EXPLORED_TEST(either_the_event_or_the_canceller_gets_the_callback, "5.6", 1,
                     "Look at the side and empty it in one hold of the lock. The result says who "
                     "won.",
                     .schedules = 80)
{
    has_callbacks = true;
    explore(&(struct explore_object){begin_waits, end_waits, .is_ready_as_created = true,
                                     .calls = {EXPLORE_CALL(delete_callback), EXPLORE_CALL(cancel),
                                               EXPLORE_CALL(cancel_all), EXPLORE_CALL(report_event),
                                               EXPLORE_CALL(look_under_the_lock)}});
}

GRADED_EXPLORED_TEST(forget_is_one_hold_of_the_lock, "5.7", 1,
                     "Can a thread that takes the entry's lock find the new generation with old "
                     "waiters, or the old generation with none?",
                     .schedules = 30)
{
    has_callbacks = uses_both_sides = true;
    explore(&(struct explore_object){begin_waits, end_waits, .is_ready_as_created = true,
                                     .calls = {EXPLORE_CALL(forget), EXPLORE_CALL(forget),
                                               EXPLORE_CALL(look_under_the_lock),
                                               EXPLORE_CALL(look_under_the_lock),
                                               EXPLORE_CALL(report_event), EXPLORE_CALL(cancel)}});
}
