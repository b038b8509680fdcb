/* A task must not give way inside malloc. An allocator such as jemalloc waits for its locks with
 * the thread's cache half changed, and the next task would use that cache. It never gives way while
 * it holds one either, so blocking the worker is safe. The hooks know it by their return address.
 */
#include "locking.h"

#include <dlfcn.h>
#include <link.h>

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

typedef struct search {
    const void *function;
    range found;
    bool in_program;
} search;

static int search_object(struct dl_phdr_info *object, size_t size, void *arg)
{
    (void)size;
    search *it = arg;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        range code = {object->dlpi_addr + segment->p_vaddr, segment->p_memsz};
        if (segment->p_type == PT_LOAD && contains(code, it->function)) {
            it->found = code;
            return 1;
        }
    }
    it->in_program = false; /* which is the first object */
    return 0;
}

static search code_around(const void *function)
{
    search it = {.function = function, .in_program = true};
    dl_iterate_phdr(search_object, &it);
    return it;
}

/* libc and the sanitizers define malloc too, but their calls are the program's, passed on. They
 * differ from an allocator in that they also define pthread_join. */
static range allocator_in(void *scope)
{
    search it = code_around(dlsym(scope, "malloc"));
    bool is_more = it.in_program || contains(it.found, dlsym(scope, "pthread_join"));
    return is_more ? (range){0} : it.found;
}

__attribute__((constructor)) static void find_allocator(void)
{
    allocators[0] = allocator_in(RTLD_DEFAULT);
    allocators[1] = allocator_in(RTLD_NEXT);
    with_jemalloc = code_around((void *)mallctl).found;
}
