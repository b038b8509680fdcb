/* A min-heap of deadlines: the contract for heap.c, which you write. It has no lock. Nodes live
 * inside their timers, and the heap neither allocates nor frees them. */
#ifndef WEFT__HEAP_H
#define WEFT__HEAP_H

#include <weft/clock.h>

typedef struct weft__heap weft__heap;

typedef struct weft__heap_node {
    /* The key, constant while the node is in a heap. No two nodes have the same sequence. */
    weft_time deadline;
    uint64_t sequence;
    /* The heap's own. */
    size_t index;
} weft__heap_node;

static inline bool weft__heap_before(const weft__heap_node *a, const weft__heap_node *b)
{
    return a->deadline != b->deadline ? a->deadline < b->deadline : a->sequence < b->sequence;
}

/* An empty heap, or NULL if there is no memory. */
weft__heap *weft__heap_create(void);

/* NULL is allowed. */
void weft__heap_destroy(weft__heap *heap);

/* Makes room for `count` nodes in all, so that inserting cannot fail. Reserving one more each time
 * takes constant time on average. -ENOMEM, and the heap is then as it was. */
int weft__heap_reserve(weft__heap *heap, size_t count);

/* O(log n) each. Remove takes any node that is in the heap. */
void weft__heap_insert(weft__heap *heap, weft__heap_node *node);
void weft__heap_remove(weft__heap *heap, weft__heap_node *node);

/* The node that is before all others, or NULL. O(1). */
weft__heap_node *weft__heap_first(const weft__heap *heap);

#endif
