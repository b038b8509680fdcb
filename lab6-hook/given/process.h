#ifndef WEFT__PROCESS_H
#define WEFT__PROCESS_H

#include <sys/types.h>

/* Takes the calling thread's signal mask as the program's, which children will get. */
void weft__remember_signal_mask(void);

/* ---- For vfork.S. ---- */

/* Returned in two registers. */
typedef struct weft__vfork_result {
    long pid;
    void *return_address;
} weft__vfork_result;

/* Returns libc's vfork. */
__attribute__((visibility("hidden"))) void *weft__before_vfork(void *return_address);
__attribute__((visibility("hidden"))) weft__vfork_result weft__after_vfork(pid_t pid);

#endif
