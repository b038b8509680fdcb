/* Fiber-local storage: a pointer for each task, as a pthread key is one for each thread. Fibers
 * that a task resumes see the task's values. Outside a task the values are the thread's. */
#ifndef WEFT_LOCAL_H
#define WEFT_LOCAL_H

#include <weft/base.h>

WEFT_BEGIN_DECLS

#define WEFT_MAX_LOCALS 256

/* A key. Copy it freely. The field is private. */
typedef struct weft_local {
    uint64_t id;
} weft_local;

/* Makes a key whose value is NULL everywhere. When a task or thread ends with another value, that
 * is reset and passed to `destructor`, if there is one: on the task itself, where it may wait, and
 * before the task can be joined. If destructors set values again, that repeats, up to 4 times in
 * all. -EAGAIN if WEFT_MAX_LOCALS keys exist. */
int weft_local_create(weft_local *out, weft_fn destructor);

/* Values that are still set are dropped without their destructor. -EINVAL if the key does not
 * exist. */
int weft_local_destroy(weft_local key);

/* -EINVAL if the key does not exist; -ENOMEM. */
int weft_local_set(weft_local key, void *value);

/* The caller's value for a key that exists. */
void *weft_local_get(weft_local key);

WEFT_END_DECLS

#endif
