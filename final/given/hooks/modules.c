/* dlsym would do some of this, but it needs a handle, takes the lock that dlopen holds while
 * constructors run, and overwrites the program's dlerror. See elf(5). */
#include "early.h"

#include "debug/symbols.h"
#include "modules.h"

int weft__for_each_module(int (*visit)(struct dl_phdr_info *module, size_t size, void *arg),
                          void *arg)
{
    return WEFT__LIBC_EARLY(dl_iterate_phdr)(visit, arg);
}

const ElfW(Phdr) * weft__segment_of(const struct dl_phdr_info *module, ElfW(Word) type)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == type)
            return &module->dlpi_phdr[i];
    }
    return NULL;
}

typedef struct search {
    uintptr_t address;
    struct dl_phdr_info *found;
} search;

static int stop_at_address(struct dl_phdr_info *module, size_t size, void *arg)
{
    (void)size;
    const search *search = arg;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            *search->found = *module;
            return true;
        }
    }
    return false;
}

bool weft__module_at(const void *address, struct dl_phdr_info *out)
{
    return weft__for_each_module(stop_at_address, &(search){(uintptr_t)address, out});
}

// NOLINTBEGIN(performance-no-int-to-ptr)

/* The loader makes these addresses absolute, unless the section that holds them is read-only. */
static const void *dynamic_table(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *segment = weft__segment_of(module, PT_DYNAMIC);
    const ElfW(Dyn) *entry = segment ? (const void *)(module->dlpi_addr + segment->p_vaddr) : NULL;
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (const void *)(address + (address < module->dlpi_addr ? module->dlpi_addr : 0));
    }
    return NULL;
}

/* The start of a DT_GNU_HASH table. A Bloom filter follows, then each bucket's first symbol, then a
 * word for each symbol from `first_symbol` on, which is odd for the last in its bucket. */
typedef struct hash_table {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[];
} hash_table;

static void *exported_function(const struct dl_phdr_info *module, const char *name)
{
    const hash_table *table = dynamic_table(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    if (!table || !symbols || !names)
        return NULL;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_words];
    const uint32_t *chain = buckets + table->bucket_count;
    for (uint32_t i = buckets[hash % table->bucket_count]; i != 0; i++) {
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return (void *)(module->dlpi_addr + symbols[i].st_value);
        if (chain[i - table->first_symbol] & 1)
            break;
    }
    return NULL;
}

void *weft__function_in(const struct dl_phdr_info *module, const char *name)
{
    void *function = exported_function(module, name);
    if (function)
        return function;
    const void *start = (void *)(module->dlpi_addr + weft__segment_of(module, PT_LOAD)->p_vaddr);
    uintptr_t offset = weft__function_in_file(module->dlpi_name, start, name);
    return offset ? (void *)(module->dlpi_addr + offset) : NULL;
}

// NOLINTEND(performance-no-int-to-ptr)
