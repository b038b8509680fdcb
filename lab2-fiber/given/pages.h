/* Address space for stacks. Any thread may call these. */
#ifndef WEFT__PAGES_H
#define WEFT__PAGES_H

#include <stddef.h>

typedef struct weft__pages {
    char *start;
    size_t size;
    struct weft__slab *slab; /* private to pages.c */
} weft__pages;

/* Often 4 KiB, but 16 or 64 KiB on some machines: ask, and do not assume. */
size_t weft__page_size(void);

/* Reserves `size` bytes, a whole number of pages. They use memory only once touched. -ENOMEM. */
int weft__pages_map(weft__pages *out, size_t size);

/* Gives the pages and their memory back. */
void weft__pages_unmap(const weft__pages *pages);

/* Calls unmap(arg), in which weft__pages_unmap is quicker: most of the memory goes back in large
 * pieces, and the rest at the end. */
void weft__pages_unmap_many(void (*unmap)(void *arg), void *arg);

/* Makes whole pages fault on any access, for as long as they are mapped.
 * -ENOMEM if the kernel has no room to record that. */
int weft__pages_guard(void *start, size_t size);

/* How many weft__pages are mapped now, in the whole process. */
size_t weft__pages_mapped(void);

#endif
