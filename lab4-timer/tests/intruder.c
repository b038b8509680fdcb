// Finds a missing lock without luck: one thread is held inside the heap while another tries to
// get in. The linker sends calls of the heap, and of weft__agenda_forget, through the wrappers
// below.
#include <weft/thread.h>

#include "fake_clock.h"
#include "timer_internal.h"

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

GUARD(int, weft__heap_reserve, (weft__heap * heap, size_t count), (heap, count))
GUARD(void, weft__heap_insert, (weft__heap * heap, weft__heap_node *node), (heap, node))
GUARD(void, weft__heap_remove, (weft__heap * heap, weft__heap_node *node), (heap, node))
GUARD(weft__heap_node *, weft__heap_first, (const weft__heap *heap), (heap))
GUARD(void, weft__agenda_forget, (weft_timer * timer), (timer))

void check_holds_the_lock(const char *name, void (*call)(weft_timer *timer))
{
    test_note("%s", name);
    call_name = name;
    int entry = 0;
    do {
        open_set();
        weft_timer *timer = started("a", 10);
        intruders_timer = named("b", NULL);
        intruder = NULL;
        intruder_done = false;
        entries_left = ++entry;
        call(timer);
        entries_left = 0;
        if (intruder)
            CHECK_OK(weft_thread_join(intruder));
        close_set();
    } while (intruder);
}

static void (*late_call)(weft_timer *timer);
static atomic_bool has_started; // relaxed, so that it orders nothing

static void call_late(void *timer)
{
    WAIT_UNTIL(atomic_load_explicit(&has_started, memory_order_relaxed));
    late_call(timer);
}

void call_after_start(weft_timer *timer, void (*call)(weft_timer *timer))
{
    late_call = call;
    has_started = false;
    weft_thread *thread;
    CHECK_OK(weft_thread_create(&thread, call_late, timer, NULL));
    CHECK_OK(weft_timer_start(timer, 10));
    atomic_store_explicit(&has_started, true, memory_order_relaxed);
    CHECK_OK(weft_thread_join(thread));
}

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
