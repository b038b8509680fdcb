/* The program and the shared libraries that are loaded: its modules. */
#ifndef WEFT__MODULES_H
#define WEFT__MODULES_H

#include <link.h>
#include <stdbool.h>

/* dl_iterate_phdr, past its hook. */
int weft__for_each_module(int (*visit)(struct dl_phdr_info *module, size_t size, void *arg),
                          void *arg);

/* The module's first segment of that type (PT_TLS, say), or NULL. */
const ElfW(Phdr) * weft__segment_of(const struct dl_phdr_info *module, ElfW(Word) type);

/* Finds the module whose code or static data `address` is in. False if there is none. */
bool weft__module_at(const void *address, struct dl_phdr_info *out);

/* The function that the module itself defines under that name, exported or not. NULL if it has
 * none, or has hidden it and been stripped. */
void *weft__function_in(const struct dl_phdr_info *module, const char *name);

#endif
