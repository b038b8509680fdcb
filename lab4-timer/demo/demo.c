/* Timers on one thread, and then what a heap saves over a sorted list. */
#include <stdio.h>
#include <stdlib.h>

#include <weft/sleep.h>
#include <weft/timer.h>

#include "heap.h"
#include "list.h"
#include "util.h"

enum {
    SLEEPERS = 1000,
    MOVES = 2000
};

static weft_time began;
static weft_timer *heartbeat, *watchdog;
static int awake;

static void require(int error)
{
    if (error) {
        fprintf(stderr, "demo: %s\n", strerror(-error));
        exit(1);
    }
}

static void say(const char *what)
{
    printf("%7.1f ms  %s\n", (double)(weft_now() - began) / WEFT_MILLISECOND, what);
}

static void sleeper(void *unused)
{
    (void)unused;
    require(weft_sleep(30 * WEFT_MILLISECOND));
    if (++awake == SLEEPERS)
        say("1000 tasks have each slept for 30 ms");
}

static void beat(void *unused)
{
    static int beats;
    (void)unused;
    say("beat, and the watchdog is refreshed");
    weft_timer_refresh(watchdog);
    if (++beats == 2) {
        say("this callback hogs the thread for 170 ms");
        for (weft_time end = weft_after(170 * WEFT_MILLISECOND); weft_now() < end;)
            continue;
    } else if (beats == 5) {
        weft_timer_cancel(heartbeat);
    }
}

static void bark(void *unused)
{
    (void)unused;
    say("watchdog: no beat for 250 ms");
}

static void show_timers(void)
{
    weft_scheduler *scheduler;
    weft_scheduler_options options = {.workers = 1, .use_caller = true};
    require(weft_scheduler_create(&scheduler, &options));
    weft_timers *timers = weft_scheduler_timers(scheduler, 0);
    weft_timer_options recurring = {.recurring = true};
    require(weft_timer_create(&heartbeat, timers, beat, NULL, &recurring));
    require(weft_timer_create(&watchdog, timers, bark, NULL, NULL));

    puts("One thread, with a beat every 50 ms:");
    began = weft_now();
    require(weft_timer_start(heartbeat, 50 * WEFT_MILLISECOND));
    require(weft_timer_start(watchdog, 250 * WEFT_MILLISECOND));
    for (int i = 0; i < SLEEPERS; i++)
        require(weft_scheduler_submit(scheduler, 0, sleeper, NULL));
    weft_scheduler_destroy(scheduler);
    say("nothing is pending, so the scheduler has stopped");
    weft_timer_destroy(heartbeat);
    weft_timer_destroy(watchdog);
}

/* ---- Three ways to keep deadlines. Each `move` takes an item out and files it anew. ---- */

enum {
    SLOTS = 1024 /* of a millisecond each: deadlines here are less than a second away */
};

typedef struct item {
    weft__heap_node node;
    weft__link link;
} item;

static weft__list list, wheel[SLOTS];
static weft__heap *heap;

static weft__list *slot_of(const item *item)
{
    return &wheel[item->node.deadline / WEFT_MILLISECOND % SLOTS];
}

static void move_in_list(item *moved, weft_time deadline)
{
    weft__list_remove(&list, &moved->link);
    moved->node.deadline = deadline;
    weft__link *next = list.first;
    while (next && WEFT__CONTAINER(next, item, link)->node.deadline <= deadline)
        next = next->next;
    if (!next) {
        weft__list_append(&list, &moved->link);
        return;
    }
    moved->link = (weft__link){.next = next, .previous = next->previous};
    *(next->previous ? &next->previous->next : &list.first) = &moved->link;
    next->previous = &moved->link;
}

static void move_in_heap(item *moved, weft_time deadline)
{
    weft__heap_remove(heap, &moved->node);
    moved->node.deadline = deadline;
    weft__heap_insert(heap, &moved->node);
}

static void move_in_wheel(item *moved, weft_time deadline)
{
    weft__list_remove(slot_of(moved), &moved->link);
    moved->node.deadline = deadline;
    weft__list_append(slot_of(moved), &moved->link);
}

static void measure(void (*move)(item *, weft_time), int count)
{
    item *items = calloc((size_t)count, sizeof *items);
    heap = weft__heap_create();
    if (!items || !heap)
        abort();
    require(weft__heap_reserve(heap, (size_t)count));
    list = (weft__list){0};
    memset(wheel, 0, sizeof wheel);
    for (int i = 0; i < count; i++) {
        items[i].node.deadline = WEFT_SECOND / count * i;
        items[i].node.sequence = (uint64_t)i;
        weft__heap_insert(heap, &items[i].node);
        weft__list_append(move == move_in_list ? &list : slot_of(&items[i]), &items[i].link);
    }
    weft_time start = weft_now();
    for (int i = 0; i < MOVES; i++)
        move(&items[random() % count], random() % WEFT_SECOND);
    printf("%10.0f", (double)(weft_now() - start) / MOVES);
    weft__heap_destroy(heap);
    free(items);
}

int main(void)
{
    show_timers();
    printf("\nNanoseconds to move one timer:\n%10s%10s%10s%10s\n", "timers", "list", "heap",
           "wheel");
    for (int count = 10; count <= 10000; count *= 10) {
        printf("%10d", count);
        measure(move_in_list, count);
        measure(move_in_heap, count);
        measure(move_in_wheel, count);
        putchar('\n');
    }
    return 0;
}
