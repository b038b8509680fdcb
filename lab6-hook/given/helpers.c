/* The pool of helper threads. One lock guards it all: next to the work, it costs nothing. */
#include "call.h"

#include <stdlib.h>

#include <weft/queue.h>

#include "at_fork.h"
#include "helpers.h"
#include "signal_mask.h"

enum {
    QUEUE_CAPACITY = 64
};

/* On the heap, because its caller's stack may be copied away, or its caller gone. */
typedef struct errand {
    weft_fn fn;
    void *arg;
    weft_fn discard;       /* NULL if the caller has to stay */
    int error_number;      /* errno, on its way there and back */
    weft__signal_set mask; /* the caller's, for the threads and processes that fn starts */

    /* Guarded by the lock. */
    weft_token token;
    bool done, abandoned;
} errand;

typedef struct pool {
    weft_queue *queue;
    size_t errands; /* queued or running */
    size_t callers; /* tasks that wait for room or for an errand */
    weft__waitlist room;
    size_t thread_count;
    weft_thread *threads[WEFT_BLOCKING_THREADS];
} pool;

static weft__mutex lock;
static pool *current; /* NULL until it is needed, and from when it begins to stop */
static WEFT__THREAD_LOCAL bool is_helper;

size_t weft__idle_helpers(void)
{
    weft__lock(&lock);
    size_t idle = current && current->errands == 0 ? current->thread_count : 0;
    weft__unlock(&lock);
    return idle;
}

/* Lets a task that waits for room have the errand's place. Returns whether it is still wanted. */
static bool begin_errand(pool *pool, const errand *errand)
{
    weft__lock(&lock);
    weft__wait_node *next = weft__waitlist_claim(&pool->room);
    if (next)
        weft__deliver(next->token.waiter, 0);
    bool wanted = !errand->abandoned;
    weft__unlock(&lock);
    return wanted;
}

/* The wake is under the lock, because a caller that has left may take its scheduler with it. */
static void end_errand(pool *pool, errand *errand)
{
    weft__lock(&lock);
    if (pool)
        pool->errands--;
    errand->done = true;
    bool abandoned = errand->abandoned;
    if (!abandoned)
        weft_wake(errand->token, 0);
    weft__unlock(&lock);
    if (abandoned) {
        errand->discard(errand->arg);
        free(errand);
    }
}

static void run_errand(errand *errand)
{
    weft__here.signals.held = weft__real_mask(SIG_BLOCK, 0) & ~errand->mask;
    weft__here.signals.also_blocked = 0;
    errno = errand->error_number;
    errand->fn(errand->arg);
    errand->error_number = errno;
}

static int start_helper(weft_thread **out, weft_fn fn, void *arg)
{
    weft_thread_options options = {.name = "weft-helper", .block_signals = true};
    return weft_thread_create(out, fn, arg, &options);
}

static void help_once(void *errand)
{
    is_helper = true;
    run_errand(errand);
    end_errand(NULL, errand);
}

static void help(void *arg)
{
    pool *pool = arg;
    is_helper = true;
    for (void *item; weft_queue_pop(pool->queue, &item) == 0;) {
        errand *errand = item;
        if (begin_errand(pool, errand))
            run_errand(errand);
        end_errand(pool, errand);
    }
}

/* With the lock held. */
static int open_pool(void)
{
    if (current)
        return 0;
    pool *new = calloc(1, sizeof *new);
    int error = new ? weft_queue_create(&new->queue, QUEUE_CAPACITY) : -ENOMEM;
    if (error)
        free(new);
    else
        current = new;
    return error;
}

/* With the lock held. Fewer helpers than were wanted still get the work done. */
static int add_helper_if_all_busy(pool *pool)
{
    if (pool->errands < pool->thread_count || pool->thread_count == WEFT_BLOCKING_THREADS)
        return 0;
    int error = start_helper(&pool->threads[pool->thread_count], help, pool);
    if (!error)
        pool->thread_count++;
    return pool->thread_count > 0 ? 0 : error;
}

/* With the lock held, except while it is parked. */
static int queue_errand(pool *pool, errand *errand)
{
    int error = add_helper_if_all_busy(pool);
    while (!error && weft_queue_try_push(pool->queue, errand)) {
        error = weft__wait_in(&pool->room, &lock, NULL, "waiting for a helper", WEFT_NEVER);
        weft__lock(&lock);
    }
    if (!error)
        pool->errands++;
    return error;
}

/* With the lock held, except while it is parked. This is the only park while fn runs. */
static int await_errand(errand *errand, const char *reason)
{
    /* Cancellation is sticky, so without the shield a caller that has to stay would spin. */
    weft__waiter *self = weft__waiter_self();
    bool was_shielded = self->shielded;
    self->shielded |= !errand->discard;
    int result = 0;
    while (!errand->done && (result == 0 || !errand->discard)) {
        errand->token = weft_park_prepare();
        weft__unlock(&lock);
        result = weft_park(reason);
        weft__lock(&lock);
    }
    self->shielded = was_shielded;
    errand->abandoned = !errand->done;
    return errand->done ? 0 : result;
}

static errand *new_errand(weft_fn fn, void *arg, weft_fn discard)
{
    int saved = errno;
    errand *new = malloc(sizeof *new);
    if (new)
        *new = (errand){.fn = fn,
                        .arg = arg,
                        .discard = discard,
                        .error_number = saved,
                        .mask = weft__programs_mask()};
    return new;
}

int weft__offload(weft_fn fn, void *arg, weft_fn discard, const char *reason)
{
    int saved = errno;
    errand *errand = new_errand(fn, arg, discard);
    if (!errand)
        return -ENOMEM;

    weft__lock(&lock);
    int error = open_pool();
    if (!error) {
        current->callers++;
        error = queue_errand(current, errand);
        if (!error)
            error = await_errand(errand, reason);
        current->callers--;
    }
    bool abandoned = errand->abandoned;
    weft__unlock(&lock);

    if (!abandoned) {
        saved = errand->error_number;
        free(errand);
        if (error == -ECANCELED && discard)
            discard(arg);
    }
    errno = saved;
    return error;
}

int weft__offload_alone(weft_fn fn, void *arg, const char *reason)
{
    errand *errand = new_errand(fn, arg, NULL);
    if (!errand)
        return -ENOMEM;
    weft_thread *thread;
    int error = start_helper(&thread, help_once, errand);
    if (!error) {
        weft__lock(&lock);
        await_errand(errand, reason);
        weft__unlock(&lock);
        weft_thread_join(thread);
    }
    int error_number = errand->error_number;
    free(errand);
    errno = error_number;
    return error;
}

int weft_blocking(weft_fn fn, void *arg)
{
    if (!fn)
        return -EINVAL;
    if (weft__may_park())
        return weft__stack_is_shared() ? -ENOTSUP : weft__offload(fn, arg, NULL, "weft_blocking");
    fn(arg);
    return 0;
}

static void stop(bool wait_for_abandoned)
{
    weft__lock(&lock);
    pool *pool = current;
    bool unused = pool && pool->callers == 0 && (wait_for_abandoned || pool->errands == 0);
    if (unused)
        current = NULL;
    weft__unlock(&lock);
    if (!unused)
        return;
    weft_queue_close(pool->queue);
    for (size_t i = 0; i < pool->thread_count; i++)
        weft_thread_join(pool->threads[i]);
    weft_queue_destroy(pool->queue);
    free(pool);
}

void weft__stop_helpers(void)
{
    if (!is_helper)
        stop(true);
}

/* exit waits for nobody. From a signal handler it could not even take the lock. */
__attribute__((destructor)) static void stop_at_exit(void)
{
    if (!is_helper && !weft__on_detour())
        stop(false);
}

/* The helpers are not in the child, and their queue cannot be destroyed while it counts them. */
static void start_afresh(void)
{
    lock = (weft__mutex){0};
    current = NULL;
}

__attribute__((constructor)) static void start_afresh_after_fork(void)
{
    weft__at_fork(NULL, NULL, start_afresh);
}
