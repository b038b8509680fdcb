/* A stale token may point at a task long after its end, so a task's address stays readable until
 * the scheduler is destroyed. Its memory need not stay: tasks live in blocks, and a block that is
 * not in use goes back to the kernel and reads as zeros, which no ticket matches. */
#include <stdlib.h>
#include <sys/mman.h>

#include "registry.h"
#include "task_pool.h"

/* Smaller than any stack with its guard, so a block never gets pages that still have a guard. */
#define BLOCK_SIZE weft__guard_size()
#define BLOCK_TASKS (BLOCK_SIZE / sizeof(weft__task))

enum {
    TRIM_STEP = 64,
    SKEWS = 8,
    SKEW_STEP = 128
};

typedef struct weft__task_block {
    weft__link link; /* in the pool's full_blocks or open_blocks */
    weft__pages pages;
    size_t used, ever_used;
    weft__job *free; /* those of the first ever_used that are not in use */
} block;

static block *open_block(weft__task_pool *pool)
{
    if (pool->open_blocks.last)
        return WEFT__CONTAINER(pool->open_blocks.last, block, link);
    block *block = calloc(1, sizeof *block);
    if (!block || weft__pages_map(&block->pages, BLOCK_SIZE)) {
        free(block);
        return NULL;
    }
    weft__annotate_readable(block->pages.start, BLOCK_SIZE);
    weft__list_append(&pool->open_blocks, &block->link);
    return block;
}

weft__task *weft__task_allocate(weft__worker *worker)
{
    weft__task_pool *pool = &worker->pool;
    block *block = open_block(pool);
    if (!block)
        return NULL;
    weft__task *task;
    if (block->free) {
        task = WEFT__CONTAINER(block->free, weft__task, job);
        block->free = block->free->next;
    } else {
        task = (weft__task *)(void *)block->pages.start + block->ever_used++;
    }
    if (++block->used == BLOCK_TASKS) {
        weft__list_remove(&pool->open_blocks, &block->link);
        weft__list_append(&pool->full_blocks, &block->link);
    }
    task->block = block;
    task->top = &task->fiber;
    task->follower = worker->last_suspended = task;
    task->job = (weft__job){0};
    task->waiter.worker = worker;
    task->extension = (weft__task_extension){0};
    return task;
}

void weft__task_deallocate(weft__task *task)
{
    weft__task_pool *pool = &task->waiter.worker->pool;
    block *block = task->block;
    if (block->used == BLOCK_TASKS) {
        weft__list_remove(&pool->full_blocks, &block->link);
        weft__list_append(&pool->open_blocks, &block->link);
    }
    task->job.next = block->free;
    block->free = &task->job;
    if (--block->used == 0) {
        madvise(block->pages.start, BLOCK_SIZE, MADV_DONTNEED);
        block->free = NULL;
        block->ever_used = 0;
    }
}

weft__task *weft__task_create(weft__worker *worker, size_t stack_size)
{
    weft__task *task = weft__task_allocate(worker);
    if (!task)
        return NULL;
    weft_fiber_options options = {WEFT__TASK_NAME, stack_size};
    if (weft__fiber_init(&task->fiber, weft__task_main, task, &options)) {
        weft__task_deallocate(task);
        return NULL;
    }
    /* Stacks that all began at one offset in a page would compete for a few sets of the cache. */
    task->fiber.skew = (unsigned short)(worker->started % SKEWS * SKEW_STEP);
    weft__fiber_rewind(&task->fiber);
    /* Lab 2 must refuse to resume or destroy it, even while it is parked. */
    task->fiber.state = WEFT_FIBER_RUNNING;
    return task;
}

void weft__task_destroy(weft__task *task)
{
    task->fiber.state = WEFT_FIBER_TERM;
    weft__fiber_fini(&task->fiber);
    weft__task_deallocate(task);
}

static void visit_blocks(const weft__list *blocks, void (*visit)(weft__task *, void *), void *arg)
{
    for (weft__link *link = blocks->first, *next; link; link = next) {
        next = link->next;
        block *block = WEFT__CONTAINER(link, struct weft__task_block, link);
        weft__task *tasks = (weft__task *)(void *)block->pages.start;
        for (size_t i = 0; i < block->ever_used; i++) {
            if (tasks[i].fn)
                visit(&tasks[i], arg);
        }
    }
}

void weft__for_each_task(weft__worker *worker, void (*visit)(weft__task *task, void *arg),
                         void *arg)
{
    visit_blocks(&worker->pool.full_blocks, visit, arg);
    visit_blocks(&worker->pool.open_blocks, visit, arg);
}

void weft__task_pool_survey(weft__task_pool *pool)
{
    pool->unneeded = pool->fewest;
    pool->fewest = pool->count;
}

void weft__task_pool_trim(weft__task_pool *pool)
{
    for (int i = 0; i < TRIM_STEP && pool->unneeded > 0; i++) {
        if (pool->count <= WEFT__TASKS_KEPT) {
            pool->unneeded = 0;
            return;
        }
        weft__task_destroy(weft__task_pool_take(pool));
        pool->unneeded--;
        pool->freed++;
    }
}

static void free_all(void *arg)
{
    weft__task_pool *pool = arg;
    while (pool->count > 0)
        weft__task_destroy(weft__task_pool_take(pool));
}

void weft__task_pool_empty(weft__task_pool *pool)
{
    weft__pages_unmap_many(free_all, pool);
}

void weft__task_pool_destroy(weft__task_pool *pool)
{
    for (weft__link *link = pool->open_blocks.first; link;) {
        block *block = WEFT__CONTAINER(link, struct weft__task_block, link);
        link = link->next;
        weft__pages_unmap(&block->pages);
        free(block);
    }
}
