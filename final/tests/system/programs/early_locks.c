/* Locks that are taken before any of Weft's constructors has run, and held into a task and a fork.
 * With OLD_CONDITIONS it is bound to the first version of the condition calls. With
 * PREINIT_FORK_HANDLER its fork handlers are registered before any constructor too. */
#include <pthread.h>
#include <sys/wait.h>

#include <weft/weft.h>

#include "check.h"

#if defined(OLD_CONDITIONS) && defined(__x86_64__)
__asm__(".symver pthread_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_broadcast, pthread_cond_broadcast@GLIBC_2.2.5");
__asm__(".symver pthread_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond;
static int arrived;

static void lock(void)
{
    CHECK(pthread_mutex_lock(&mutex) == 0);
}

static void unlock(void)
{
    CHECK(pthread_mutex_unlock(&mutex) == 0);
}

#ifndef PREINIT_FORK_HANDLER
__attribute__((constructor(101)))
#endif
static void
hold_across_fork(void)
{
    CHECK(pthread_atfork(lock, unlock, unlock) == 0);
}

static void before_constructors(void)
{
    lock();
    CHECK(pthread_cond_init(&cond, NULL) == 0 && pthread_cond_broadcast(&cond) == 0);
#ifdef PREINIT_FORK_HANDLER
    hold_across_fork();
#endif
}

__attribute__((used,
               section(".preinit_array"))) static void (*const early)(void) = before_constructors;

static void *meet(void *unused)
{
    lock();
    usleep(1000);
    arrived++;
    CHECK(pthread_cond_broadcast(&cond) == 0);
    while (arrived < 3)
        CHECK(pthread_cond_wait(&cond, &mutex) == 0);
    unlock();
    return unused;
}

static void start(void *unused)
{
    for (int i = 0; i < 2; i++)
        CHECK(weft_spawn(NULL, meet, unused, NULL) == 0);
    weft_yield();
    unlock();
    weft_yield();
    /* Another holds the mutex now, or waits for it, so the first handler has to wait. */
    pid_t child = fork();
    if (child == 0) {
        lock();
        unlock();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, meet, NULL) == 0);
    CHECK(weft_run(1, start, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && pthread_cond_destroy(&cond) == 0);
    return 0;
}
