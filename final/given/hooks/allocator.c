/* A task must not give way inside malloc. An allocator such as jemalloc waits for its locks with
 * the thread's cache half changed, and the next task would use that cache. It never gives way while
 * it holds one either, so blocking the worker is safe. The hooks know it by their return address.
 */
#include "locking.h"

#include <dlfcn.h>

#include "modules.h"

typedef struct range {
    uintptr_t start, size;
} range;

/* jemalloc's own interface. The reference makes a program that contains it export it. */
extern int mallctl(void) __attribute__((weak, visibility("default")));

/* Set before main. Two, because a program may define malloc only to pass the call on. */
static range allocators[2], with_jemalloc;

static bool contains(range code, const void *address)
{
    return (uintptr_t)address - code.start < code.size;
}

bool weft__is_in_allocator(const void *caller)
{
    return contains(allocators[0], caller) || contains(allocators[1], caller);
}

bool weft__is_beside_jemalloc(const void *caller)
{
    return contains(with_jemalloc, caller);
}

/* The code of the module that has `function`; nothing if none has. */
static range code_around(const void *function, bool *is_program)
{
    struct dl_phdr_info module;
    if (!weft__module_at(function, &module))
        return (range){0};
    *is_program = !*module.dlpi_name;
    range code = {0};
    for (size_t i = 0; i < module.dlpi_phnum && !contains(code, function); i++) {
        const ElfW(Phdr) *segment = &module.dlpi_phdr[i];
        if (segment->p_type == PT_LOAD)
            code = (range){module.dlpi_addr + segment->p_vaddr, segment->p_memsz};
    }
    return code;
}

/* libc and the sanitizers define malloc too, but their calls are the program's, passed on. They
 * differ from an allocator in that they also define pthread_join. */
static range allocator_in(void *scope)
{
    bool is_program = false;
    range code = code_around(dlsym(scope, "malloc"), &is_program);
    return is_program || contains(code, dlsym(scope, "pthread_join")) ? (range){0} : code;
}

__attribute__((constructor)) static void find_allocator(void)
{
    allocators[0] = allocator_in(RTLD_DEFAULT);
    allocators[1] = allocator_in(RTLD_NEXT);
    with_jemalloc = code_around((void *)mallctl, &(bool){false});
}
