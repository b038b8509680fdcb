/* C++ keeps the exceptions that are in flight or being handled in a block for each thread.
 *
 * Its own functions cannot be hooked, since a program may have them linked in. But every unwinder
 * has to ask the loader for its tables, through one of the two functions below. So a task pays only
 * from a throw until it next gives way without an exception. */
#include "early.h"

#include "modules.h"
#include "thread_state.h"

enum {
    MAX_RUNTIMES = 32
};

typedef weft__eh_globals *globals_getter(void);

typedef struct runtimes {
    size_t count;
    globals_getter *getters[MAX_RUNTIMES];
} runtimes;

WEFT__THREAD_LOCAL bool weft__has_unwound;

WEFT__UNCHECKED static void record_unwinding(void)
{
    weft__has_unwound = true;
    if (weft__here.task)
        weft__record_change(WEFT__EXCEPTIONS);
}

WEFT__UNCHECKED WEFT__HOOK int _dl_find_object(void *address, struct dl_find_object *result)
{
    record_unwinding();
    return WEFT__LIBC_EARLY(_dl_find_object)(address, result);
}

WEFT__UNCHECKED WEFT__HOOK int
dl_iterate_phdr(int (*visit)(struct dl_phdr_info *module, size_t size, void *arg), void *arg)
{
    record_unwinding();
    return WEFT__LIBC_EARLY(dl_iterate_phdr)(visit, arg);
}

/* A runtime without thread-local storage uses a pthread key, which is the task's already. */
static int add_runtime(struct dl_phdr_info *module, size_t size, void *arg)
{
    (void)size;
    runtimes *list = arg;
    void *getter =
        weft__segment_of(module, PT_TLS) ? weft__function_in(module, "__cxa_get_globals") : NULL;
    if (getter)
        list->getters[list->count++] = (globals_getter *)getter;
    return list->count == MAX_RUNTIMES;
}

/* The loader's lock is held, and guards the statics, though TSan cannot see that. */
WEFT__UNCHECKED static int list_runtimes(struct dl_phdr_info *first, size_t size, void *arg)
{
    (void)size;
    static globals_getter *volatile known[MAX_RUNTIMES];
    static size_t known_count;
    static unsigned long long known_changes;
    runtimes *list = arg;
    if (known_changes != first->dlpi_adds + first->dlpi_subs) {
        known_changes = first->dlpi_adds + first->dlpi_subs;
        weft__for_each_module(add_runtime, list);
        for (known_count = 0; known_count < list->count; known_count++)
            known[known_count] = list->getters[known_count];
    }
    for (list->count = 0; list->count < known_count; list->count++)
        list->getters[list->count] = known[list->count];
    return true;
}

/* Another thread's dlopen lists a module before its code can be called. */
static bool is_ready(globals_getter *getter)
{
    struct dl_find_object unused;
    return WEFT__LIBC_EARLY(_dl_find_object)((void *)getter, &unused) == 0;
}

void weft__exceptions_save(weft__exceptions *out)
{
    runtimes list;
    list.count = out->count = 0;
    weft__for_each_module(list_runtimes, &list);
    for (size_t i = 0; i < list.count && out->count < WEFT__LENGTH(out->runtimes); i++) {
        weft__eh_globals *place = is_ready(list.getters[i]) ? list.getters[i]() : NULL;
        if (place && (place->caught || place->uncaught)) {
            out->runtimes[out->count].place = place;
            out->runtimes[out->count++].value = *place;
            *place = (weft__eh_globals){0};
        }
    }
}

void weft__exceptions_restore(const weft__exceptions *saved)
{
    for (size_t i = 0; i < saved->count; i++)
        *saved->runtimes[i].place = saved->runtimes[i].value;
}
