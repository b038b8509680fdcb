/* Calls use_library from many tasks, and then from many threads. With an argument, the function is
 * in that library, which the first caller loads. Otherwise it is linked in. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include <weft/weft.h>

#include "check.h"

enum {
    CALLERS = 12
};

typedef void library_fn(long number, void (*wait)(void));

extern library_fn use_library __attribute__((weak));

static const char *library;
static atomic_int calls;

static void sleep_briefly(void)
{
    usleep(200);
}

static void *call(void *number)
{
    void *handle = library ? dlopen(library, RTLD_NOW) : NULL;
    CHECK_SAYING(handle || !library, dlerror());
    library_fn *use = handle ? (library_fn *)dlsym(handle, "use_library") : use_library;
    use((intptr_t)number, (intptr_t)number % 2 ? sleep_briefly : weft_yield);
    calls++;
    return NULL;
}

/* In waves, so that later tasks find what the ends of earlier ones have left. */
static void start_tasks(void *shared_stack)
{
    for (int wave = 0; wave < 2; wave++) {
        weft_task *tasks[CALLERS];
        weft_task_options options = {.shared_stack = shared_stack};
        for (intptr_t i = 0; i < CALLERS; i++)
            CHECK(weft_spawn(&tasks[i], call, (void *)i, &options) == 0);
        for (int i = 0; i < CALLERS; i++)
            CHECK(weft_join(tasks[i], NULL) == 0);
    }
}

int main(int argc, char **argv)
{
    library = argc > 1 ? argv[1] : NULL;
    CHECK(weft_run(1, start_tasks, NULL) == 0);
    CHECK(weft_run(3, start_tasks, NULL) == 0);
    CHECK(weft_run(2, start_tasks, &calls) == 0);

    pthread_t threads[CALLERS];
    for (intptr_t i = 0; i < CALLERS; i++)
        CHECK(pthread_create(&threads[i], NULL, call, (void *)i) == 0);
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return calls != 7 * CALLERS;
}
