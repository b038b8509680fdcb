/* A stale token may point at a task long after its end, so a task's address stays readable until
 * the scheduler is destroyed. Its memory need not stay: tasks live in blocks, and a block that is
 * not in use goes back to the kernel and reads as zeros, which no ticket matches. */
#include <stdlib.h>
#include <sys/mman.h>

#include "task_pool.h"

/* Smaller than any stack with its guard, so a block never gets pages that still have a guard. */
#define BLOCK_SIZE weft__guard_size()
#define BLOCK_TASKS (BLOCK_SIZE / sizeof(weft__task))

enum {
    TRIM_STEP = 64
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

static weft__task *allocate(weft__task_pool *pool)
{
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
    return task;
}

static void deallocate(weft__task_pool *pool, weft__task *task)
{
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

weft__task *weft__task_create(weft__worker *worker, weft_fn main)
{
    weft__task *task = allocate(&worker->pool);
    if (!task)
        return NULL;
    weft_fiber_options options = {"task", worker->scheduler->options.stack_size};
    if (weft__fiber_init(&task->fiber, main, task, &options)) {
        deallocate(&worker->pool, task);
        return NULL;
    }
    /* Lab 2 must refuse to resume or destroy it, even while it is parked. */
    task->fiber.state = WEFT_FIBER_RUNNING;
    task->top = &task->fiber;
    task->waiter.worker = worker;
    return task;
}

static void free_spare(weft__task_pool *pool)
{
    weft__task *task = weft__task_pool_take(pool);
    task->fiber.state = WEFT_FIBER_TERM;
    weft__fiber_fini(&task->fiber);
    deallocate(pool, task);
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
        free_spare(pool);
        pool->unneeded--;
    }
}

void weft__task_pool_empty(weft__task_pool *pool)
{
    while (pool->count > 0)
        free_spare(pool);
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
