#include <errno.h>
#include <stdlib.h>

#include <weft/local.h>

#include "local.h"
#include "runtime/state.h"
#include "thread_exit.h"

enum {
    DESTRUCTOR_ROUNDS = 4
};

/* A key's id is its slot, plus WEFT_MAX_LOCALS for each key ever made. So a value that was left
 * under a destroyed key is never taken for that of the slot's next key. */
static struct {
    _Atomic uint64_t id; /* 0 while the slot is free */
    _Atomic weft_fn destructor;
} keys[WEFT_MAX_LOCALS];

typedef struct weft__locals locals;

static WEFT__THREAD_LOCAL locals *thread_locals;
static WEFT__THREAD_LOCAL weft__exit_hook thread_exit;

int weft_local_create(weft_local *out, weft_fn destructor)
{
    static _Atomic uint64_t made;
    uint64_t first_id = ++made * WEFT_MAX_LOCALS;
    for (size_t slot = 0; slot < WEFT_MAX_LOCALS; slot++) {
        uint64_t free_slot = 0;
        if (atomic_compare_exchange_strong(&keys[slot].id, &free_slot, first_id + slot)) {
            keys[slot].destructor = destructor;
            out->id = first_id + slot;
            return 0;
        }
    }
    return -EAGAIN;
}

int weft_local_destroy(weft_local key)
{
    _Atomic uint64_t *id = &keys[key.id % WEFT_MAX_LOCALS].id;
    return key.id && atomic_compare_exchange_strong(id, &key.id, 0) ? 0 : -EINVAL;
}

static locals **own_locals(void)
{
    return weft__here.task ? &weft__state_of(weft__here.task)->locals : &thread_locals;
}

void *weft_local_get(weft_local key)
{
    return weft__locals_get(*own_locals(), key.id % WEFT_MAX_LOCALS, key.id);
}

static void end_thread(void)
{
    weft__locals_end(&thread_locals);
}

int weft__locals_set(locals **own, size_t slot, uint64_t id, void *value)
{
    size_t had = *own ? (*own)->count : 0;
    if (slot >= had) {
        locals *grown = realloc(*own, sizeof *grown + (slot + 1) * sizeof(weft__local_slot));
        if (!grown)
            return -ENOMEM;
        memset(&grown->slots[had], 0, (slot - had) * sizeof(weft__local_slot));
        grown->count = slot + 1;
        *own = grown;
    }
    (*own)->slots[slot] = (weft__local_slot){id, value};
    return 0;
}

int weft_local_set(weft_local key, void *value)
{
    size_t slot = key.id % WEFT_MAX_LOCALS;
    if (!key.id || keys[slot].id != key.id)
        return -EINVAL;
    if (weft__here.task)
        weft__state_of(weft__here.task)->used = true;
    else if (weft__at_thread_exit(&thread_exit, end_thread))
        return -ENOMEM;
    return weft__locals_set(own_locals(), slot, key.id, value);
}

/* A destructor may set values, which can move the array. */
static bool run_destructors(locals **own, weft__destructor_finder *find)
{
    bool any = false;
    for (size_t i = 0; i < (*own)->count; i++) {
        weft__local_slot slot = (*own)->slots[i];
        weft_fn destructor = slot.value ? find(i, slot) : NULL;
        if (destructor) {
            (*own)->slots[i].value = NULL;
            destructor(slot.value);
            any = true;
        }
    }
    return any;
}

void weft__locals_destroy(locals **values, weft__destructor_finder *find)
{
    if (!*values)
        return;
    for (int round = 0; round < DESTRUCTOR_ROUNDS && run_destructors(values, find); round++)
        continue;
    free(*values);
    *values = NULL;
}

static weft_fn find_destructor(size_t index, weft__local_slot slot)
{
    weft_fn destructor = keys[index].destructor;
    return keys[index].id == slot.id ? destructor : NULL;
}

void weft__locals_end(locals **values)
{
    weft__locals_destroy(values, find_destructor);
}
