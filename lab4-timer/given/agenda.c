/* The agenda: your heap, and a wheel in front of it.
 *
 * The wheel has four rings of 256 slots, which are 17 ms, 268 ms, 4.3 s and 69 s wide. A timer goes
 * in the finest ring that reaches its deadline. A slot is an unsorted list that knows the earliest
 * deadline put into it; when that comes, the slot's timers move to a finer ring or to the heap.
 * Most timeouts are cancelled before then, and are never sorted at all. One that is cancelled even
 * stays in its slot, in case it is started again for later. */
#include <stdlib.h>

#include "timer_internal.h"

enum {
    RINGS = 4,
    SLOTS = 256,
    FINEST_SHIFT = 24,
    SHIFT_PER_RING = 4
};

/* A heap this small is as quick as the wheel. */
enum {
    FEW_TIMERS = 64
};

typedef struct slot {
    weft_timer *first;
    weft_time earliest; /* may be that of a timer that has left */
} slot;

typedef struct weft__wheel {
    weft_time now; /* as last seen. If it is old, slots are wider than they need be, and no more. */
    slot slots[RINGS * SLOTS];
} wheel;

bool weft__agenda_init(weft__agenda *agenda, const weft_timers_options *options)
{
    *agenda = (weft__agenda){.heap = weft__heap_create(),
                             .may_use_wheel = options && options->may_wake_early,
                             .wheel_next = WEFT_NEVER};
    return agenda->heap != NULL;
}

void weft__agenda_fini(weft__agenda *agenda)
{
    weft__heap_destroy(agenda->heap);
    free(agenda->wheel);
}

int weft__agenda_reserve(weft__agenda *agenda, size_t count)
{
    /* If there is no memory for a wheel, the heap does all the work. */
    if (count > FEW_TIMERS && agenda->may_use_wheel && !agenda->wheel)
        agenda->wheel = calloc(1, sizeof *agenda->wheel);
    return weft__heap_reserve(agenda->heap, count);
}

/* NULL for a deadline that is too near or too far. */
static slot *slot_for(wheel *wheel, weft_time deadline)
{
    if (!wheel || (deadline >> FINEST_SHIFT) - (wheel->now >> FINEST_SHIFT) < 2)
        return NULL;
    for (int ring = 0; ring < RINGS; ring++) {
        int shift = FINEST_SHIFT + ring * SHIFT_PER_RING;
        if ((deadline >> shift) - (wheel->now >> shift) < SLOTS)
            return &wheel->slots[ring * SLOTS + (deadline >> shift) % SLOTS];
    }
    return NULL;
}

static void leave_slot(weft_timer *timer)
{
    if (!timer->slot_link)
        return;
    *timer->slot_link = timer->next_in_slot;
    if (timer->next_in_slot)
        timer->next_in_slot->slot_link = timer->slot_link;
    timer->slot_link = NULL;
}

/* For a timer that is in no slot. */
static void put_away(weft__agenda *agenda, weft_timer *timer)
{
    weft_time deadline = timer->node.deadline;
    slot *slot = slot_for(agenda->wheel, deadline);
    if (!slot) {
        weft__heap_insert(agenda->heap, &timer->node);
        return;
    }
    timer->slot_deadline = deadline;
    timer->next_in_slot = slot->first;
    timer->slot_link = &slot->first;
    if (slot->first)
        slot->first->slot_link = &timer->next_in_slot;
    slot->earliest = slot->first ? weft__time_min(slot->earliest, deadline) : deadline;
    slot->first = timer;
    agenda->wheel_next = weft__time_min(agenda->wheel_next, deadline);
}

bool weft__agenda_add(weft__agenda *agenda, weft_timer *timer, weft_time deadline)
{
    /* A period begins now, or has begun already. */
    if (agenda->wheel && timer->period > 0 && timer->start > agenda->wheel->now)
        agenda->wheel->now = timer->start;
    bool first = agenda->count == 0 || deadline < weft__agenda_next(agenda);
    timer->node.deadline = deadline;
    timer->node.sequence = ++agenda->last_sequence;
    timer->scheduled = true;
    agenda->count++;
    if (timer->slot_link && deadline >= timer->slot_deadline) {
        agenda->wheel_next = weft__time_min(agenda->wheel_next, deadline);
    } else {
        leave_slot(timer);
        put_away(agenda, timer);
    }
    return first;
}

void weft__agenda_remove(weft__agenda *agenda, weft_timer *timer)
{
    if (!timer->slot_link)
        weft__heap_remove(agenda->heap, &timer->node);
    timer->scheduled = false;
    if (--agenda->count == 0)
        agenda->wheel_next = WEFT_NEVER;
}

void weft__agenda_forget(weft_timer *timer)
{
    leave_slot(timer);
}

weft_time weft__agenda_next(weft__agenda *agenda)
{
    const weft__heap_node *first = weft__heap_first(agenda->heap);
    return weft__time_min(first ? first->deadline : WEFT_NEVER, agenda->wheel_next);
}

/* Afterwards, nothing in the wheel is due. */
static void turn_wheel(weft__agenda *agenda)
{
    wheel *wheel = agenda->wheel;
    agenda->wheel_next = WEFT_NEVER;
    for (slot *slot = wheel->slots; slot < wheel->slots + RINGS * SLOTS; slot++) {
        if (!slot->first)
            continue;
        if (slot->earliest > wheel->now) {
            agenda->wheel_next = weft__time_min(agenda->wheel_next, slot->earliest);
            continue;
        }
        weft_timer *timer = slot->first;
        slot->first = NULL;
        while (timer) {
            weft_timer *next = timer->next_in_slot;
            timer->slot_link = NULL;
            if (timer->scheduled)
                put_away(agenda, timer);
            timer = next;
        }
    }
}

weft_timer *weft__agenda_take_due(weft__agenda *agenda, weft_time now)
{
    if (agenda->wheel && agenda->count > 0) {
        agenda->wheel->now = now;
        if (agenda->wheel_next <= now)
            turn_wheel(agenda);
    }
    weft__heap_node *first = weft__heap_first(agenda->heap);
    if (!first || first->deadline > now)
        return NULL;
    weft_timer *timer = WEFT__CONTAINER(first, weft_timer, node);
    weft__agenda_remove(agenda, timer);
    return timer;
}
