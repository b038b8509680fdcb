#include <stdlib.h>

#include <weft/local.h>

#include "handle.h"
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

typedef struct weft__locals {
    size_t count;
    struct slot {
        uint64_t id;
        void *value;
    } slots[];
} locals;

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
    return weft__here.task ? &weft__here.task->extension.locals : &thread_locals;
}

void *weft_local_get(weft_local key)
{
    const locals *own = *own_locals();
    size_t slot = key.id % WEFT_MAX_LOCALS;
    return own && slot < own->count && own->slots[slot].id == key.id ? own->slots[slot].value
                                                                     : NULL;
}

static void end_thread(void)
{
    weft__locals_end(&thread_locals);
}

static int make_room(locals **own, size_t count)
{
    size_t had = *own ? (*own)->count : 0;
    if (count <= had)
        return 0;
    if (weft__here.task)
        weft__here.task->extension.used = true;
    else if (weft__at_thread_exit(&thread_exit, end_thread))
        return -ENOMEM;
    locals *grown = realloc(*own, sizeof *grown + count * sizeof(struct slot));
    if (!grown)
        return -ENOMEM;
    memset(&grown->slots[had], 0, (count - had) * sizeof(struct slot));
    grown->count = count;
    *own = grown;
    return 0;
}

int weft_local_set(weft_local key, void *value)
{
    size_t slot = key.id % WEFT_MAX_LOCALS;
    if (!key.id || keys[slot].id != key.id)
        return -EINVAL;
    locals **own = own_locals();
    int error = make_room(own, slot + 1);
    if (!error)
        (*own)->slots[slot] = (struct slot){key.id, value};
    return error;
}

/* A destructor may set values, which can move the array. */
static bool run_destructors(locals **own)
{
    bool any = false;
    for (size_t i = 0; i < (*own)->count; i++) {
        struct slot slot = (*own)->slots[i];
        weft_fn destructor = keys[i].destructor;
        if (slot.value && destructor && keys[i].id == slot.id) {
            (*own)->slots[i].value = NULL;
            destructor(slot.value);
            any = true;
        }
    }
    return any;
}

void weft__locals_end(locals **values)
{
    for (int round = 0; *values && round < DESTRUCTOR_ROUNDS && run_destructors(values); round++)
        continue;
    free(*values);
    *values = NULL;
}
