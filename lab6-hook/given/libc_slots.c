#include "libc.h"

/* The linker defines these at the two ends of the section that holds the slots. */
extern weft__libc_slot __start_weft_libc[] __attribute__((visibility("hidden")));
extern weft__libc_slot __stop_weft_libc[] __attribute__((visibility("hidden")));

/* Before main: dlsym is not safe in a signal handler, and needs more stack than a task may have. */
__attribute__((constructor)) static void fill_slots(void)
{
    for (weft__libc_slot *slot = __start_weft_libc; slot != __stop_weft_libc; slot++)
        if (!slot->function)
            slot->function = weft__libc_find(slot->name);
}

void weft__libc_replace(const char *name, void *function)
{
    for (weft__libc_slot *slot = __start_weft_libc; slot != __stop_weft_libc; slot++)
        if (strcmp(slot->name, name) == 0)
            slot->function = function;
}
