// Finds a missing lock without luck: one thread is held inside the heap while another tries to
// get in. The linker sends timer.c's calls of the heap through the wrappers below.
#include <weft/thread.h>

#include "fake_clock.h"
#include "heap.h"

static const char *_Atomic call_name;
static atomic_bool armed, occupied, intruder_done;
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
        FAIL("a second thread used the heap while %s was inside it", call_name);
    if (!armed || !atomic_exchange(&armed, false))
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

void check_holds_the_lock(const char *name, void (*call)(weft_timer *timer))
{
    test_note("%s", name);
    open_set();
    weft_timer *timer = started("a", 10);
    intruders_timer = named("b", NULL);
    call_name = name;
    intruder = NULL;
    intruder_done = false;
    armed = true;
    call(timer);
    armed = false;
    if (intruder)
        CHECK_OK(weft_thread_join(intruder));
    close_set();
}
