// Finds a missing lock without luck: one thread is held inside the heap while another tries to
// get in. The linker sends calls of the heap, and of weft__agenda_forget, through the wrappers
// below.
#include <weft/thread.h>

#include "fake_clock.h"
#include "timer_internal.h"
#include "trap.h"

static const char *_Atomic call_name;
static atomic_int entries_left; // until the one at which the caller is held
static atomic_bool occupied, intruder_done;
static weft_thread *intruder;
static weft_timer *intruders_timer;

static void intrude(void *unused)
{
    (void)unused;
    CHECK_OK(weft_timer_start(intruders_timer, 1000));
    intruder_done = true;
}

static void enter_heap(void)
{
    if (occupied)
        FAIL("a second thread used the agenda while %s was inside it", call_name);
    if (entries_left == 0 || --entries_left > 0)
        return;
    occupied = true;
    CHECK_OK(weft_thread_create(&intruder, intrude, NULL, NULL));
    WAIT_UNTIL(intruder_done || thread_is_asleep(weft_thread_id(intruder)));
    occupied = false;
}

#define GUARD(type, name, parameters, arguments) \
    type __real_##name parameters;               \
    type __wrap_##name parameters                \
    {                                            \
        enter_heap();                            \
        return __real_##name arguments;          \
    }

GUARD(void, weft__heap_insert, (weft__heap * heap, weft__heap_node *node), (heap, node))
GUARD(void, weft__heap_remove, (weft__heap * heap, weft__heap_node *node), (heap, node))
GUARD(weft__heap_node *, weft__heap_first, (const weft__heap *heap), (heap))
GUARD(void, weft__agenda_forget, (weft_timer * timer), (timer))

atomic_size_t most_reserved;

int __real_weft__heap_reserve(weft__heap *heap, size_t count);

int __wrap_weft__heap_reserve(weft__heap *heap, size_t count)
{
    enter_heap();
    if (count > most_reserved)
        most_reserved = count;
    return __real_weft__heap_reserve(heap, count);
}

// Returns whether the call got as far as that entry.
static bool intrude_at(int entry, void (*call)(weft_timer *timer))
{
    weft_timer *timer = started("a", 10);
    intruders_timer = named("b", NULL);
    intruder = NULL;
    intruder_done = false;
    entries_left = entry;
    call(timer);
    entries_left = 0;
    if (intruder)
        CHECK_OK(weft_thread_join(intruder));
    destroy_named(timer);
    destroy_named(intruders_timer);
    return intruder != NULL;
}

void make_a_thread_wait_for_the_set(void)
{
    call_name = "weft_timer_destroy";
    intrude_at(1, destroy_named);
}

void check_holds_the_lock(const char *name, void (*call)(weft_timer *timer))
{
    test_note("%s", name);
    call_name = name;
    for (int entry = 1, more = true; more; entry++) {
        open_set();
        more = intrude_at(entry, call);
        close_set();
    }
}

static void (*late_call)(weft_timer *timer);
static weft_timer *late_timer;

static void start_first(void)
{
    CHECK_OK(weft_timer_start(late_timer, 10));
}

static void call_late(void)
{
    late_call(late_timer);
}

void call_after_start(weft_timer *timer, void (*call)(weft_timer *timer))
{
    late_call = call;
    late_timer = timer;
    call_in_turn(start_first, call_late);
}

static atomic_bool has_started; // relaxed, so that it orders nothing

static void start_own_timer(void *unused)
{
    (void)unused;
    CHECK_OK(weft_timer_start(intruders_timer, 10));
    atomic_store_explicit(&has_started, true, memory_order_relaxed);
}

static void wait_for_a_start(void *unused)
{
    CHECK_OK(weft_thread_create(&intruder, start_own_timer, unused, NULL));
    WAIT_UNTIL(atomic_load_explicit(&has_started, memory_order_relaxed));
}

void start_during_callback(void)
{
    has_started = false;
    open_set();
    intruders_timer = timer_calling(wait_for_a_start, NULL, NULL);
    CHECK_OK(weft_timer_start(intruders_timer, 10));
    weft_timer_fire(collect_one_at(10));
    CHECK_OK(weft_thread_join(intruder));
    weft_timer_destroy(intruders_timer);
    close_set();
}
