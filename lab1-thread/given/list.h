/* An intrusive doubly linked list: the link lives inside the item, so nothing here allocates.
 * All zero is an empty list. WEFT__CONTAINER leads from a link back to its item. */
#ifndef WEFT__LIST_H
#define WEFT__LIST_H

#include <stddef.h>

typedef struct weft__link {
    struct weft__link *next, *previous;
} weft__link;

typedef struct weft__list {
    weft__link *first, *last;
} weft__list;

static inline void weft__list_append(weft__list *list, weft__link *link)
{
    link->next = NULL;
    link->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

/* The link must be in this list. */
static inline void weft__list_remove(weft__list *list, weft__link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}

#endif
