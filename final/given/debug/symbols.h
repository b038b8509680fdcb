/* Names for the addresses in a backtrace. */
#ifndef WEFT__SYMBOLS_H
#define WEFT__SYMBOLS_H

#include <stdint.h>

typedef struct weft__symbol {
    const void *address;
    const char *name; /* NULL if the file has been stripped of it */
    const char *file; /* NULL if no file is loaded there */
    uintptr_t offset; /* what addr2line wants */
} weft__symbol;

/* The files that have been opened, and recent answers. */
typedef struct weft__symbols weft__symbols;

/* NULL if there is no memory. */
weft__symbols *weft__symbols_create(void);
void weft__symbols_destroy(weft__symbols *symbols);

/* The strings last as long as `symbols`. */
weft__symbol weft__symbol_at(weft__symbols *symbols, const void *address);

/* The offset of a function in a loaded file ("" is the program), or 0 if it is not listed there. */
uintptr_t weft__function_in_file(const char *path, const void *loaded_at, const char *name);

#endif
