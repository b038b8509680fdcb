/* The min-heap. given/heap.h has the full contracts. */
#include <errno.h>
#include <stdlib.h>

#include "heap.h"
#include "todo.h"

/* Yours to change. The children of nodes[i] are nodes[2i + 1] and nodes[2i + 2]. */
struct weft__heap {
    weft__heap_node **nodes;
    size_t count, capacity;
};

// BEGIN TASK 4.1
static void place(weft__heap *heap, size_t index, weft__heap_node *node)
{
    heap->nodes[index] = node;
    node->index = index;
}

/* Fills the hole at `index` with `node`, moving the hole up or down until the node fits. */
static void settle(weft__heap *heap, size_t index, weft__heap_node *node)
{
    while (index > 0 && weft__heap_before(node, heap->nodes[(index - 1) / 2])) {
        place(heap, index, heap->nodes[(index - 1) / 2]);
        index = (index - 1) / 2;
    }
    for (size_t child; (child = 2 * index + 1) < heap->count; index = child) {
        if (child + 1 < heap->count &&
            weft__heap_before(heap->nodes[child + 1], heap->nodes[child]))
            child++;
        if (!weft__heap_before(heap->nodes[child], node))
            break;
        place(heap, index, heap->nodes[child]);
    }
    place(heap, index, node);
}
// END TASK

/* An empty heap, or NULL. */
weft__heap *weft__heap_create(void)
{
    // BEGIN TASK 4.1
    return calloc(1, sizeof(weft__heap));
    // END TASK
}

/* NULL is allowed. */
void weft__heap_destroy(weft__heap *heap)
{
    // BEGIN TASK 4.1
    if (heap)
        free(heap->nodes);
    free(heap);
    // END TASK
}

/* Room for `count` nodes in all. On -ENOMEM the heap is as it was. */
int weft__heap_reserve(weft__heap *heap, size_t count)
{
    // BEGIN TASK 4.1
    if (count <= heap->capacity)
        return 0;
    if (count > PTRDIFF_MAX / 2 / sizeof(void *))
        return -ENOMEM;
    weft__heap_node **nodes = realloc(heap->nodes, 2 * count * sizeof(void *));
    if (!nodes)
        return -ENOMEM;
    heap->nodes = nodes;
    heap->capacity = 2 * count;
    return 0;
    // END TASK
}

/* There is room for it. */
void weft__heap_insert(weft__heap *heap, weft__heap_node *node)
{
    // BEGIN TASK 4.1
    settle(heap, heap->count++, node);
    // END TASK
}

/* Any node of the heap, in O(log n). */
void weft__heap_remove(weft__heap *heap, weft__heap_node *node)
{
    // BEGIN TASK 4.1
    weft__heap_node *last = heap->nodes[--heap->count];
    if (last != node)
        settle(heap, node->index, last);
    // END TASK
}

/* NULL if the heap is empty. */
weft__heap_node *weft__heap_first(const weft__heap *heap)
{
    // BEGIN TASK 4.1
    return heap->count > 0 ? heap->nodes[0] : NULL;
    // END TASK
}
