/* The min-heap. given/heap.h has the full contracts. */
#include <errno.h>
#include <stdlib.h>

#include "heap.h"

/* The children of nodes[i] are nodes[2i + 1] and nodes[2i + 2]. */
struct weft__heap {
    weft__heap_node **nodes;
    size_t count, capacity;
};

static void swap(weft__heap *heap, weft__heap_node *a, weft__heap_node *b)
{
    size_t index = a->index;
    a->index = b->index;
    b->index = index;
    heap->nodes[a->index] = a;
    heap->nodes[b->index] = b;
}

static void rise(weft__heap *heap, weft__heap_node *node)
{
    while (node->index && weft__heap_before(node, heap->nodes[(node->index - 1) / 2]))
        swap(heap, node, heap->nodes[(node->index - 1) / 2]);
}

/* An empty heap, or NULL. */
weft__heap *weft__heap_create(void)
{
    return calloc(1, sizeof(weft__heap));
}

/* NULL is allowed. */
void weft__heap_destroy(weft__heap *heap)
{
    if (heap)
        free(heap->nodes);
    free(heap);
}

/* Room for `count` nodes in all. On -ENOMEM the heap is as it was. */
int weft__heap_reserve(weft__heap *heap, size_t count)
{
    if (count <= heap->capacity)
        return 0;
    size_t most = SIZE_MAX / sizeof *heap->nodes;
    if (count > most)
        return -ENOMEM;
    size_t capacity = heap->capacity + heap->capacity / 2 + 4;
    if (capacity < count || capacity > most)
        capacity = count;
    weft__heap_node **nodes = malloc(capacity * sizeof *nodes);
    if (!nodes)
        return -ENOMEM;
    for (size_t i = 0; i < heap->count; i++)
        nodes[i] = heap->nodes[i];
    free(heap->nodes);
    heap->nodes = nodes;
    heap->capacity = capacity;
    return 0;
}

/* There is room for it. */
void weft__heap_insert(weft__heap *heap, weft__heap_node *node)
{
    node->index = heap->count++;
    heap->nodes[node->index] = node;
    rise(heap, node);
}

/* Any node of the heap, in O(log n). */
void weft__heap_remove(weft__heap *heap, weft__heap_node *node)
{
    /* Sink it to a leaf, put the last node in its place, and let that one rise. */
    for (size_t child; (child = 2 * node->index + 1) < heap->count;) {
        if (child + 1 < heap->count &&
            weft__heap_before(heap->nodes[child + 1], heap->nodes[child]))
            child++;
        swap(heap, node, heap->nodes[child]);
    }
    weft__heap_node *last = heap->nodes[--heap->count];
    if (last != node) {
        swap(heap, node, last);
        rise(heap, last);
    }
}

/* NULL if the heap is empty. */
weft__heap_node *weft__heap_first(const weft__heap *heap)
{
    return heap->count ? heap->nodes[0] : NULL;
}
