// Generated calls: whether some order of them, one at a time, explains what happened.
#include "explorer.h"

#include <stdio.h>
#include <string.h>

enum {
    ROUNDS = 16, // in each schedule, as they cost far less than its process does
    MOST_CALLERS = 3,
    MOST_EACH = 3,
    MOST_BEFORE = 3, // calls that bring the object into some state first
    MAX_CALLS = MOST_BEFORE + MOST_CALLERS * MOST_EACH,
    UNFINISHED = INT_MAX
};

struct record {
    const struct explore_call *call;
    int caller; // 0 for those made first
    int began, ended;
    long result;
};

static const struct explore_object *kind;
static unsigned variant;
static void *shared;
static struct record records[MAX_CALLS];
static int record_count, moment, callers_left, round_number;
static unsigned left_out; // of the kinds of call, so that the others meet more often
static bool is_over, has_waiter;
static long final_state;
static unsigned story_length;

static long without_waiting(const struct record *record, void *object)
{
    const struct explore_call *call = record->call;
    return (call->without_waiting ? call->without_waiting : call->run)(object,
                                                                       record - records + 1);
}

static void make_calls(int caller)
{
    for (struct record *record = records; record < records + record_count && !is_over; record++) {
        if (record->caller != caller)
            continue;
        explorer_step(CALLER);
        explorer_self->has_just_begun = true;
        record->began = ++moment;
        trace_event(0, "begins", record->call->name)->value = record - records + 1;
        long result = record->call->run(shared, record - records + 1);
        // What a call has stored by the time that it returns is there for every later one.
        atomics_publish_stores();
        if (!is_over) {
            record->result = result;
            record->ended = ++moment;
            trace_event(0, "returns", record->call->name)->value = result;
        }
    }
    callers_left--;
    explorer_has_changed_something();
}

static void caller_main(void *number)
{
    for (int done = 0; done < ROUNDS; done++) {
        if (round_number == done)
            explorer_wait(&(struct wait){.what = "", .object = &round_number, .deadline = NEVER});
        races_acquire(&round_number);
        make_calls((int)(intptr_t)number);
    }
}

static bool gives_the_same(struct record *const order[], int count)
{
    void *object = kind->create(variant);
    bool is_same = true;
    for (int i = 0; i < count && is_same; i++)
        is_same = without_waiting(order[i], object) == order[i]->result;
    for (const struct record *record = records; record < records + record_count; record++)
        if (is_same && record->began && record->ended == UNFINISHED)
            is_same = without_waiting(record, object) == EXPLORE_WOULD_WAIT;
    long state = kind->destroy(object);
    return is_same && (has_waiter || state == final_state);
}

// A call may come next unless one that is still to be placed had ended before it began.
static bool has_order(struct record *order[], int count, unsigned left)
{
    if (!left)
        return gives_the_same(order, count);
    for (int next = 0; next < record_count; next++) {
        bool may_be_next = left >> next & 1;
        for (int other = 0; other < record_count; other++)
            may_be_next &= !(left >> other & 1 && records[other].ended < records[next].began);
        order[count] = &records[next];
        if (may_be_next && has_order(order, count + 1, left & ~(1u << next)))
            return true;
    }
    return false;
}

static _Noreturn void report(void)
{
    static char text[1800];
    char *end = text + sprintf(text, "No order of these calls, one at a time, gives this result:");
    for (int caller = 0; caller <= MOST_CALLERS; caller++) {
        for (const struct record *record = records; record < records + record_count; record++) {
            if (record->caller != caller || !record->began)
                continue;
            end += caller ? sprintf(end, "\n  thread %c: ", 'A' + caller - 1)
                          : sprintf(end, "\n  first:    ");
            end += sprintf(end, "%.40s (call %td) ", record->call->name, record - records + 1);
            const char *error = record->result < 0 && record->result > -4096
                                    ? strerrorname_np((int)-record->result)
                                    : NULL;
            end += record->ended == UNFINISHED ? sprintf(end, "is still waiting")
                   : error                     ? sprintf(end, "gave -%s", error)
                                               : sprintf(end, "gave %ld", record->result);
        }
    }
    if (!has_waiter)
        sprintf(end, "\n  at the end, the state is %ld", final_state);
    explorer_fail("has calls that are not atomic", text);
}

static struct record *add_call(int caller)
{
    size_t count = 0, index;
    while (count < sizeof kind->calls / sizeof *kind->calls && kind->calls[count].run)
        count++;
    if (!(~left_out & ((1u << count) - 1)))
        left_out = 0;
    do
        index = test_random_below(count);
    while (left_out >> index & 1);
    records[record_count] = (struct record){&kind->calls[index], caller, .ended = UNFINISHED};
    return &records[record_count++];
}

static void generate_round(void)
{
    record_count = 0;
    variant = (unsigned)test_random_below(1 << 16);
    uint64_t half = test_random(), another_half = test_random();
    left_out = (unsigned)(half & (another_half | test_random())); // three calls in eight
    shared = kind->create(variant);
    uint64_t calls_first = kind->is_ready_as_created ? 0 : test_random_below(MOST_BEFORE + 1);
    for (uint64_t count = calls_first; count > 0; count--) {
        struct record *record = add_call(0);
        record->began = ++moment;
        record->result = without_waiting(record, shared);
        record->ended = ++moment;
        if (record->result == EXPLORE_WOULD_WAIT)
            record_count--;
    }
    for (int caller = 2 + (int)test_random_below(MOST_CALLERS - 1); caller > 0; caller--)
        for (uint64_t count = 1 + test_random_below(MOST_EACH); count > 0; count--)
            add_call(caller);
}

static void run_round(void)
{
    is_over = false;
    callers_left = MOST_CALLERS;
    round_number++;
    races_release(&round_number);
    explorer_wake(&round_number, MAX_THREADS);
    explore_settle();
    is_over = true;
    has_waiter = callers_left > 0;
    story_length = explorer_run->event_count;
    for (int tries = 0; callers_left > 0 && kind->release && tries < MAX_CALLS; tries++) {
        kind->release(shared);
        explore_settle();
    }
    WAIT_UNTIL(callers_left == 0);
    explore_settle();
    final_state = kind->destroy(shared);
}

static void check_round(void)
{
    bool is_traced = explorer_run->is_traced;
    explorer_run->is_traced = false;
    struct record *order[MAX_CALLS];
    unsigned finished = 0;
    for (int i = 0; i < record_count; i++)
        finished |= (unsigned)(records[i].ended != UNFINISHED) << i;
    if (!has_order(order, 0, finished)) {
        explorer_run->event_count = story_length;
        report();
    }
    explorer_run->is_traced = is_traced;
}

void explore_calls(const struct explore_object *object)
{
    kind = object;
    for (intptr_t i = 0; i < MOST_CALLERS; i++) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        explore_start((char[]){(char)('A' + i), '\0'}, caller_main, (void *)(i + 1));
    while (round_number < ROUNDS) {
        policy_next_round();
        explorer_run->event_count = 0;
        generate_round();
        run_round();
        check_round();
    }
}
