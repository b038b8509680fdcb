// Right code on which Valgrind fails, or which its newer releases complain of.
#include "harness.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define RIGHT(name) GRADED_TEST(name, "1.4", 1, "A hint.")

static void *wait_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

// Valgrind has room for 500.
static void start_too_many_threads(void *unused)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 * 1024);
    while (under_valgrind())
        CHECK_OK(pthread_create(&thread, &small, wait_for_ever, unused));
}

RIGHT(panics)
{
    start_too_many_threads(NULL);
}

TEST(panics_for_no_points)
{
    start_too_many_threads(NULL);
}

RIGHT(panics_in_a_child)
{
    struct child_result child;
    run_in_child(&child, start_too_many_threads, NULL);
    CHECK_EQ(child.status, 0);
}

// Valgrind has room for 30,000 mappings, and then exits without closing its XML.
RIGHT(gives_up)
{
    const size_t size = (size_t)getpagesize() * 40000;
    char *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < size; at += 2 * (size_t)getpagesize())
        CHECK_OK(mprotect(pages + at, 1, PROT_READ));
    CHECK_OK(munmap(pages, size));
}

RIGHT(draws_newer_warnings)
{
    void *volatile block = realloc(malloc(1), 0);
    free(block);
    block = aligned_alloc(64, 65);
    free(block);
    CHECK_ERRNO(close(77), EBADF);
}
