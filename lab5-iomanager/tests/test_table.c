// Task 5.1: the descriptor table.
#include <limits.h>
#include <signal.h>

#include "fd_table.h"
#include "harness.h"

static atomic_size_t bytes_taken, frees;
static atomic_bool interrupt_next_alloc;
static _Atomic uintptr_t latest_block, latest_end;
static void *_Atomic winners_block;

void *__real_weft__table_alloc(size_t size);
void *__wrap_weft__table_alloc(size_t size)
{
    if (atomic_exchange(&interrupt_next_alloc, false))
        raise(SIGUSR1);
    bytes_taken += size;
    void *memory = __real_weft__table_alloc(size);
    latest_block = (uintptr_t)memory;
    latest_end = (uintptr_t)memory + size;
    return memory;
}

void __real_weft__table_free(void *memory);
void __wrap_weft__table_free(void *memory)
{
    if (memory == winners_block)
        FAIL("the loser has freed the winner's memory, which is in use");
    frees++;
    __real_weft__table_free(memory);
}

static weft__fd *get(int fd)
{
    weft__fd *entry = NULL;
    CHECK_OK(weft__fd_get(fd, &entry));
    CHECK_NOT_NULL(entry);
    return entry;
}

GRADED_TEST(each_number_has_an_entry_that_never_moves, "5.1", 2,
            "Other threads hold pointers to entries, so growing may add memory but not copy it.")
{
    static weft__fd *entries[5000];
    for (int fd = 0; fd < 5000; fd++) {
        test_note("descriptor %d", fd);
        entries[fd] = get(fd);
        uintptr_t start = (uintptr_t)entries[fd];
        if (start >= latest_block && start <= latest_end && start + sizeof(weft__fd) > latest_end)
            FAIL("this entry runs past the end of the memory that was allocated for it");
        CHECK_EQ(entries[fd]->generation, 0);
        entries[fd]->generation = (uint32_t)fd + 1;
    }
    for (int fd = 8192; fd < WEFT_MAX_FDS; fd *= 2)
        CHECK_EQ(get(fd)->generation++, 0);
    for (int fd = 0; fd < 5000; fd++) {
        test_note("descriptor %d", fd);
        CHECK_PTR_EQ(get(fd), entries[fd]);
        CHECK_PTR_EQ(weft__fd_find(fd), entries[fd]);
        CHECK_EQ(entries[fd]->generation, fd + 1);
    }
}

GRADED_TEST(table_rejects_impossible_numbers, "5.1", 2,
            "Programs do call close(-1). In C, -1 / 512 is 0.")
{
    get(0);
    get(WEFT_MAX_FDS - 1);
    const int numbers[] = {-1, INT_MIN, WEFT_MAX_FDS, INT_MAX};
    for (size_t i = 0; i < WEFT__LENGTH(numbers); i++) {
        weft__fd *entry;
        test_note("descriptor %d", numbers[i]);
        CHECK_EQ(weft__fd_get(numbers[i], &entry), -EBADF);
        CHECK_NULL(weft__fd_find(numbers[i]));
    }
}

GRADED_TEST(table_takes_memory_only_where_it_is_used, "5.1", 2,
            "One high number must not pay for all below it. Only get grows, and not with malloc.")
{
    CHECK_NULL(weft__fd_find(7));
    CHECK_EQ(bytes_taken, 0);
    unsigned long allocs = count_allocs();
    get(7);
    get(WEFT_MAX_FDS - 1);
    size_t for_two_entries = bytes_taken;
    CHECK_LE(for_two_entries, 4 << 20);
    get(7);
    CHECK_NULL(weft__fd_find(WEFT_MAX_FDS / 2));
    CHECK_EQ(bytes_taken, for_two_entries);
    CHECK_EQ(count_allocs(), allocs);
}

GRADED_TEST(table_survives_running_out_of_memory, "5.1", 1, "weft__table_alloc can give NULL.")
{
    weft__fd *entry;
    fault_call("mmap", FAULT_EVERY, ENOMEM);
    CHECK_EQ(weft__fd_get(7, &entry), -ENOMEM);
    CHECK_NULL(weft__fd_find(7));
    fault_clear();
    CHECK_EQ(get(7)->generation, 0);
    fault_call("mmap", FAULT_EVERY, ENOMEM);
    CHECK_OK(weft__fd_get(7, &entry));
}

static weft__fd *volatile rivals_entry;

static void grow_first(int signal)
{
    (void)signal;
    rivals_entry = get(7);
    CHECK_EQ(frees, 0); // the winner's memory is in use
    winners_block = (void *)latest_block;
}

GRADED_TEST(two_who_grow_at_once_get_one_entry, "5.1", 3,
            "A signal handler grows the table while you do, so a lock would hang. Publish with a "
            "compare-and-swap. What does the loser do with its memory?")
{
    CHECK_OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = grow_first}, NULL));
    interrupt_next_alloc = true;
    weft__fd *entry = get(7);
    CHECK_PTR_EQ(entry, rivals_entry);
    CHECK_PTR_EQ(weft__fd_find(7), entry);
    CHECK_GE(frees, 1);
}
