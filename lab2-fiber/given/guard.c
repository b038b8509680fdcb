/* Guards. Linux 6.13 can mark them in the page tables, at no other cost. Before that it takes
 * mprotect, where each guard splits a mapping, and a process may have only so many of those. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "annotate.h"
#include "pages.h"
#include "sys.h"
#include "util.h"

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

static atomic_bool markers_proved;

/* Emulators accept the advice and do nothing, so have the kernel try to read the guard. */
static bool kernel_faults_on(void *guard)
{
    int pipe[2];
    if (WEFT__SYSCALL(SYS_pipe2, pipe, O_CLOEXEC) < 0)
        return false;
    weft__annotate_readable(guard, 1);
    bool faults = weft__sys_write(pipe[1], guard, 1) == -EFAULT;
    weft__annotate_unused(guard, 1);
    weft__sys_close(pipe[0]);
    weft__sys_close(pipe[1]);
    return faults;
}

static bool install_markers(void *start, size_t size)
{
    if (madvise(start, size, MADV_GUARD_INSTALL))
        return false;
    if (!markers_proved && kernel_faults_on(start))
        markers_proved = true;
    return markers_proved;
}

int weft__pages_guard(void *start, size_t size)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    int saved = errno;
    bool guarded = install_markers(start, size) || mprotect(start, size, PROT_NONE) == 0;
    errno = saved;
    weft__annotate_unused(start, size);
    if (!guarded && !atomic_flag_test_and_set(&warned))
        weft__warn("cannot guard another stack, with %zu in use: raise the sysctl vm.max_map_count "
                   "(each stack takes 2), or use Linux 6.13 or later",
                   weft__pages_mapped());
    return guarded ? 0 : -ENOMEM;
}
