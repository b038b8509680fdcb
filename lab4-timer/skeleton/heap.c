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

/* An empty heap, or NULL. */
weft__heap *weft__heap_create(void)
{
    WEFT_TODO("4.1");
}

/* NULL is allowed. */
void weft__heap_destroy(weft__heap *heap)
{
    WEFT_TODO("4.1", heap);
}

/* Room for `count` nodes in all. On -ENOMEM the heap is as it was. */
int weft__heap_reserve(weft__heap *heap, size_t count)
{
    WEFT_TODO("4.1", heap, count);
}

/* There is room for it. */
void weft__heap_insert(weft__heap *heap, weft__heap_node *node)
{
    WEFT_TODO("4.1", heap, node);
}

/* Any node of the heap, in O(log n). */
void weft__heap_remove(weft__heap *heap, weft__heap_node *node)
{
    WEFT_TODO("4.1", heap, node);
}

/* NULL if the heap is empty. */
weft__heap_node *weft__heap_first(const weft__heap *heap)
{
    WEFT_TODO("4.1", heap);
}
