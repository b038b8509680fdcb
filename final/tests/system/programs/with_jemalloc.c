/* Tasks and threads allocate from one arena, so that jemalloc's locks are contended. A task must
 * not give way inside malloc, where the thread's cache is half changed. */
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

#include <weft/weft.h>

#include "check.h"

enum {
    TASKS = 8,
    BLOCKS = 64
};

const char *malloc_conf = "narenas:1";

static __thread bool allocating;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int finished;

/* Too large for the thread's cache, so that each call takes a lock. */
static void churn(void)
{
    char *volatile blocks[BLOCKS];
    CHECK(!allocating);
    allocating = true;
    for (int i = 0; i < BLOCKS; i++)
        CHECK((blocks[i] = malloc(40000 + 1000 * (size_t)i)));
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    allocating = false;
}

static void *churn_on_thread(void *unused)
{
    while (finished < TASKS)
        churn();
    return unused;
}

static void churn_in_task(void *unused)
{
    (void)unused;
    for (int round = 0; round < 300; round++) {
        churn();
        weft_yield();
    }
    /* The program's own locks still park, and the allocator's at-fork handlers still work. */
    CHECK(pthread_mutex_lock(&mutex) == 0);
    pid_t child = fork();
    if (child == 0) {
        churn();
        _exit(0);
    }
    usleep(1000);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    finished++;
}

static void start(void *unused)
{
    for (int i = 0; i < TASKS; i++)
        CHECK(weft_go(churn_in_task, unused) == 0);
}

int main(void)
{
    unsigned arenas;
    CHECK(mallctl("opt.narenas", &arenas, &(size_t){sizeof arenas}, NULL, 0) == 0 && arenas == 1);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&threads[i], NULL, churn_on_thread, NULL) == 0);
    CHECK(weft_run(2, start, NULL) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}
