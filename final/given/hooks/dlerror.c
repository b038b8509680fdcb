/* libc keeps one message for each thread, and frees it at the next call of the dlopen family. So a
 * task that gives way takes a copy with it. */
#include "early.h"

#include <stdlib.h>

#include "thread_state.h"

static WEFT__THREAD_LOCAL weft__dlerror own;

/* The first three are in the order of loader_calls.S. */
enum {
    DLOPEN,
    DLMOPEN,
    DLSYM,
    DLERROR,
    FUNCTIONS
};

extern void __interceptor_dlopen(void) __attribute__((weak, visibility("default")));

/* Other hooks find libc's function with dlsym, so these need another way. They are found together,
 * because a look-up clears the message. Threads that race here store the same values. */
WEFT__UNCHECKED static void *libcs(unsigned index)
{
    static const char *const names[FUNCTIONS] = {"dlopen", "dlmopen", "dlsym", "dlerror"};
    static void *volatile functions[FUNCTIONS];
    if (WEFT__UNLIKELY(!functions[index])) {
        __typeof__(&dlsym) find = (__typeof__(&dlsym))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
        void *sanitizers[FUNCTIONS] = {[DLOPEN] = WEFT__SANITIZERS(dlopen)};
        for (size_t i = 0; i < FUNCTIONS; i++)
            functions[i] = sanitizers[i] ? sanitizers[i] : find(RTLD_NEXT, names[i]);
    }
    return functions[index];
}

/* As in libc, each call forgets the error of the one before. */
static void begin_call(void)
{
    weft__record_change(WEFT__DLERROR);
    free(own.pending);
    own.pending = NULL;
}

/* For loader_calls.S: returns the function to jump to. */
__attribute__((used)) WEFT__UNCHECKED void *weft__before_loader_call(unsigned index)
{
    if (weft__here.task)
        begin_call();
    return libcs(index);
}

WEFT__HOOK int dlclose(void *handle)
{
    if (weft__here.task)
        begin_call();
    return WEFT__LIBC(dlclose)(handle);
}

WEFT__UNCHECKED static char *libcs_message(void)
{
    return ((__typeof__(&dlerror))libcs(DLERROR))();
}

static void collect(void)
{
    const char *message = libcs_message();
    if (message) {
        free(own.pending);
        own.pending = strdup(message);
    }
}

WEFT__UNCHECKED WEFT__HOOK char *dlerror(void)
{
    if (!weft__here.task)
        return libcs_message();
    weft__record_change(WEFT__DLERROR);
    collect();
    free(own.returned);
    own.returned = own.pending;
    own.pending = NULL;
    return own.returned;
}

void weft__dlerror_save(weft__dlerror *out)
{
    collect();
    *out = own;
    own = (weft__dlerror){0};
}

void weft__dlerror_restore(const weft__dlerror *saved)
{
    own = *saved;
}

void weft__dlerror_end(void)
{
    weft__dlerror last;
    weft__dlerror_save(&last);
    free(last.pending);
    free(last.returned);
}
