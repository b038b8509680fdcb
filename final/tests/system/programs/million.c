/* Parks a million tasks, first on guarded stacks of their own and then on shared ones. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <weft/weft.h>

enum {
    TASKS = 1000000,
    GUARD_INSTALL = 102 /* MADV_GUARD_INSTALL, which older headers lack */
};

static weft_chan *gate;
static weft_waitgroup *arriving;
static atomic_long guarded, released;
static int probe[2];

static void require(bool condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "million: %s\n", complaint);
        exit(1);
    }
}

static bool is_guard(uintptr_t address)
{
    return syscall(SYS_write, probe[1], address, 1) == -1 && errno == EFAULT;
}

static bool has_guard_regions(void)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return madvise(page, 1, GUARD_INSTALL) == 0 && is_guard((uintptr_t)page);
}

static long resident(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fscanf(file, "%*d %ld", &pages) == 1, "cannot read /proc/self/statm");
    fclose(file);
    return pages * getpagesize();
}

static void *park(void *unused)
{
    uintptr_t last_byte = (uintptr_t)__builtin_frame_address(0) | (uintptr_t)(getpagesize() - 1);
    guarded += is_guard(last_byte - WEFT_STACK_DEFAULT);
    weft_waitgroup_done(arriving);
    released += weft_chan_recv(gate, NULL) == -EPIPE;
    return unused;
}

static void park_a_million(void *arg)
{
    const weft_task_options *options = arg;
    guarded = released = 0;
    require(!weft_chan_create(&gate, 0) && !weft_waitgroup_create(&arriving), "out of memory");
    weft_waitgroup_add(arriving, TASKS);
    long before = resident();
    for (int i = 0; i < TASKS; i++) {
        require(weft_spawn(NULL, park, NULL, options) == 0, "cannot spawn a task");
        weft_yield();
    }
    weft_waitgroup_wait(arriving);
    long taken = resident() - before;
    require(guarded == TASKS, "a stack has no guard");
    require(!options->shared_stack || taken / TASKS < 1024, "a task takes 1 KiB or more");

    weft_chan_close(gate);
    for (int looks = 0; released < TASKS || resident() - before > taken / 10; looks++) {
        require(looks < 1200, "the tasks did not end, or their memory did not go back");
        weft_sleep(100 * WEFT_MILLISECOND);
    }
    printf("  %d tasks on %s stacks: %ld bytes resident for each\n", TASKS,
           options->shared_stack ? "shared" : "their own", taken / TASKS);
    weft_chan_destroy(gate);
    weft_waitgroup_destroy(arriving);
}

int main(void)
{
    require(pipe(probe) == 0, "cannot make a pipe");
    if (!has_guard_regions())
        puts("  skipped stacks of their own: this kernel has no guard regions (Linux 6.13)");
    else
        require(weft_run(1, park_a_million, &(weft_task_options){0}) == 0, "weft_run failed");
    weft_task_options shared = {.shared_stack = true};
    require(weft_run(1, park_a_million, &shared) == 0, "weft_run failed");
    return 0;
}
