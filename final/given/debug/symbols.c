/* dladdr knows only the names that a file exports. The others are in the file's own symbol table,
 * which is not loaded, so it is read from the disk. See elf(5). */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "symbols.h"
#include "sys.h"
#include "util.h"

enum {
    MAX_FILES = 32,
    REMEMBERED = 509,
    HEADER_SIZE = 1024 /* reaches past the build id */
};

typedef struct image {
    const struct link_map *object;
    char *bytes; /* NULL if the file cannot be read */
    size_t size;
    const ElfW(Sym) * table;
    size_t count;
    const char *names;
    size_t names_size;
} image;

struct weft__symbols {
    size_t file_count;
    image files[MAX_FILES];
    weft__symbol recent[REMEMBERED]; /* most tasks wait in the same few places */
};

static void map_file(image *file, const char *path)
{
    int fd = (int)WEFT__SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    long size = WEFT__SYSCALL(SYS_lseek, fd, 0, SEEK_END);
    void *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);
    weft__sys_close(fd);
    if (bytes != MAP_FAILED) {
        file->bytes = bytes;
        file->size = (size_t)size;
    }
}

static bool holds(const image *file, size_t offset, size_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

static void find_table(image *file, const void *loaded_at)
{
    /* The file may have been replaced since it was loaded. */
    if (!holds(file, 0, HEADER_SIZE) || memcmp(file->bytes, loaded_at, HEADER_SIZE) != 0)
        return;
    const ElfW(Ehdr) *header = (const void *)file->bytes;
    if (!holds(file, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
        return;
    const ElfW(Shdr) *sections = (const void *)(file->bytes + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *names = &sections[table->sh_link];
        if (!holds(file, table->sh_offset, table->sh_size) ||
            !holds(file, names->sh_offset, names->sh_size))
            return;
        file->table = (const void *)(file->bytes + table->sh_offset);
        file->count = table->sh_size / sizeof *file->table;
        file->names = file->bytes + names->sh_offset;
        file->names_size = names->sh_size;
    }
}

static void open_image(image *file, const char *path, const void *loaded_at)
{
    map_file(file, *path ? path : "/proc/self/exe");
    if (file->bytes)
        find_table(file, loaded_at);
}

uintptr_t weft__function_in_file(const char *path, const void *loaded_at, const char *name)
{
    image file = {0};
    open_image(&file, path, loaded_at);
    uintptr_t offset = 0;
    for (size_t i = 0; i < file.count && !offset; i++) {
        const ElfW(Sym) *entry = &file.table[i];
        if (entry->st_shndx != SHN_UNDEF && entry->st_name < file.names_size &&
            strcmp(file.names + entry->st_name, name) == 0)
            offset = entry->st_value;
    }
    if (file.bytes)
        munmap(file.bytes, file.size);
    return offset;
}

static const image *file_of(weft__symbols *symbols, const struct link_map *object,
                            const void *loaded_at)
{
    for (size_t i = 0; i < symbols->file_count; i++) {
        if (symbols->files[i].object == object)
            return &symbols->files[i];
    }
    if (symbols->file_count == MAX_FILES)
        return NULL;
    image *file = &symbols->files[symbols->file_count++];
    file->object = object;
    open_image(file, object->l_name, loaded_at);
    return file;
}

static const char *function_at(const image *file, uintptr_t offset)
{
    for (size_t i = 0; file && i < file->count; i++) {
        const ElfW(Sym) *entry = &file->table[i];
        if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC && offset - entry->st_value < entry->st_size)
            return entry->st_name < file->names_size ? file->names + entry->st_name : NULL;
    }
    return NULL;
}

weft__symbol weft__symbol_at(weft__symbols *symbols, const void *address)
{
    weft__symbol *symbol = &symbols->recent[(uintptr_t)address % REMEMBERED];
    if (symbol->address == address)
        return *symbol;
    *symbol = (weft__symbol){.address = address};
    Dl_info found;
    struct link_map *object;
    if (dladdr1(address, &found, (void **)&object, RTLD_DL_LINKMAP)) {
        symbol->file = found.dli_fname;
        symbol->offset = (uintptr_t)address - object->l_addr;
        symbol->name = found.dli_sname;
        if (!symbol->name)
            symbol->name = function_at(file_of(symbols, object, found.dli_fbase), symbol->offset);
    }
    return *symbol;
}

weft__symbols *weft__symbols_create(void)
{
    return calloc(1, sizeof(weft__symbols));
}

void weft__symbols_destroy(weft__symbols *symbols)
{
    for (size_t i = 0; symbols && i < symbols->file_count; i++) {
        if (symbols->files[i].bytes)
            munmap(symbols->files[i].bytes, symbols->files[i].size);
    }
    free(symbols);
}
