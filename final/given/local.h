/* A task's values for one family of keys. weft_local keys and pthread keys each have one. */
#ifndef WEFT__LOCAL_H
#define WEFT__LOCAL_H

#include <weft/base.h>

/* `id` is never used twice, so a value that was left under a deleted key is not taken for that of
 * the next key in its slot. */
typedef struct weft__local_slot {
    uint64_t id;
    void *value;
} weft__local_slot;

/* NULL stands for one with no values. */
struct weft__locals {
    size_t count;
    weft__local_slot slots[];
};

static inline void *weft__locals_get(const struct weft__locals *own, size_t slot, uint64_t id)
{
    return own && slot < own->count && own->slots[slot].id == id ? own->slots[slot].value : NULL;
}

/* 0 or -ENOMEM. */
int weft__locals_set(struct weft__locals **own, size_t slot, uint64_t id, void *value);

/* Gives the destructor for a value that is not NULL, or NULL if none is to run. */
typedef weft_fn weft__destructor_finder(size_t index, weft__local_slot slot);

/* Runs the destructors, as often as POSIX has it, and frees the array. */
void weft__locals_destroy(struct weft__locals **values, weft__destructor_finder *find);

/* That, for the values of weft_local keys (local.c) and of pthread keys (hooks/keys.c). */
void weft__locals_end(struct weft__locals **values);
void weft__key_values_end(struct weft__locals **values);

#endif
