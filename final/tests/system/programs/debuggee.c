/* Tasks in every state, for debugging.sh to look at. It finds lines by the marks in comments. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <weft/weft.h>

static weft_chan *orders;
static atomic_bool spinning, finished;
/* qemu leaves the other threads running at a breakpoint, and can crash if gdb looks at one. */
static bool stands_still;
static volatile int after_call; /* rules out tail calls, which leave no frame */

__attribute__((noinline)) static void take_order(int table)
{
    /* An array of unknown size makes the frame hang on the frame pointer. */
    volatile char notes[table];
    notes[0] = 1;
    weft_chan_recv(orders, NULL); /* take_order waits */
    after_call = notes[0];
}

static void *waiter(void *table)
{
    take_order((int)(intptr_t)table); /* waiter calls */
    after_call++;
    return NULL;
}

static void *other_waiter(void *table)
{
    take_order((int)(intptr_t)table); /* other_waiter calls */
    after_call--;
    return NULL;
}

static void generator(void *table)
{
    take_order((int)(intptr_t)table); /* generator calls */
    after_call += 2;
}

static void *resumer(void *table)
{
    weft_fiber *inner;
    if (weft_fiber_create(&inner, generator, table, &(weft_fiber_options){.name = "inner"}))
        abort();
    weft_fiber_resume(inner); /* resumer resumes */
    weft_fiber_destroy(inner);
    return NULL;
}

static void *spinner(void *unused)
{
    // clang-format off
    for (spinning = true; !finished;) if (stands_still) syscall(SYS_ppoll, NULL, 0L, NULL, NULL); /* spinner spins */
    // clang-format on
    return unused;
}

__attribute__((noinline)) void all_in_place(void)
{
    after_call = 0;
}

static void start(weft_task_fn fn, intptr_t table, weft_task_options options)
{
    options.pinned = true;
    if (weft_spawn(NULL, fn, (void *)table, &options))
        abort();
    weft_yield();
}

static void first_task(void *unused)
{
    (void)unused;
    weft_set_name("first");
    start(waiter, 11, (weft_task_options){.name = "own stack"});
    start(waiter, 22, (weft_task_options){.name = "copied away", .shared_stack = true});
    start(resumer, 33, (weft_task_options){.name = "nested", .shared_stack = true});
    start(other_waiter, 44, (weft_task_options){.name = "occupant", .shared_stack = true});
    start(waiter, 55, (weft_task_options){.name = "\"],\\\n\033[2J\xff\xc3 é"});
    start(waiter, 66, (weft_task_options){.name = "€€€€€€€€€€€€€€€€"});
    start(spinner, 0, (weft_task_options){.name = "spinner", .worker = 1});
    while (!spinning)
        weft_sleep(WEFT_MILLISECOND);
    all_in_place(); /* first_task stops */
    finished = true;
    weft_dump(STDOUT_FILENO);
    weft_chan_close(orders);
}

int main(void)
{
    stands_still = getenv("STAND_STILL");
    if (weft_chan_create(&orders, 0) || weft_run(2, first_task, NULL))
        return 1;
    weft_chan_destroy(orders);
    return 0;
}
