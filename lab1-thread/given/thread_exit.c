#include <pthread.h>

#include "thread_exit.h"
#include "util.h"

static WEFT__THREAD_LOCAL weft__exit_hook *hooks;

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static int key_error;

/* A key's destructor is not called for the thread that ends the process, so this is one too. */
__attribute__((destructor(101))) static void run_hooks(void)
{
    while (hooks) {
        void (*run)(void) = hooks->run;
        hooks->run = NULL;
        hooks = hooks->next;
        run();
    }
}

static void thread_ended(void *unused)
{
    (void)unused;
    run_hooks();
}

static void create_key(void)
{
    key_error = pthread_key_create(&key, thread_ended);
}

int weft__at_thread_exit(weft__exit_hook *hook, void (*run)(void))
{
    if (hook->run)
        return 0;
    pthread_once(&key_once, create_key);
    int error = key_error ? key_error : pthread_setspecific(key, hook);
    if (error)
        return -error;
    *hook = (weft__exit_hook){.next = hooks, .run = run};
    hooks = hook;
    return 0;
}
