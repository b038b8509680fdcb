/* The dump is put together in memory while each worker in turn stands still, and written
 * afterwards: the reader of `fd` may be one of the tasks. */
#include "hooks/wait_table.h"

#include <execinfo.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "observe.h"
#include "runtime/special_task.h"
#include "symbols.h"

/* weft__context_unwind, and a sanitizer's wrapper of backtrace. */
#if defined(WEFT__ASAN) || defined(WEFT__TSAN)
#define UNWINDER_FRAMES 2
#else
#define UNWINDER_FRAMES 1
#endif

typedef struct report {
    FILE *text;
    weft__symbols *symbols;
    const void *caller;  /* where weft_dump returns to */
    weft__task *running; /* of the worker that is being looked at */
    bool stuck;
} report;

static void print_text(FILE *text, const char *name)
{
    for (; *name; name++)
        fputc(weft__printable(*name), text);
}

/* A compiler's variants of a function have names like `function.part.0`. */
static bool is_named(const weft__symbol *symbol, const char *name)
{
    size_t length = strlen(name);
    return symbol->name && strcspn(symbol->name, ".") == length &&
           strncmp(symbol->name, name, length) == 0;
}

/* The library's private functions are left out, and so is all that starts a fiber. */
static void print_frames(const report *report, void *const *frames, int count)
{
    for (int i = 0; i < count; i++) {
        /* One less than a return address is inside the call. */
        weft__symbol symbol = weft__symbol_at(report->symbols, (const char *)frames[i] - 1);
        if (is_named(&symbol, "weft__fiber_run"))
            break;
        if (symbol.name && strncmp(symbol.name, "weft__", strlen("weft__")) == 0)
            continue;
        if (!symbol.file) {
            fprintf(report->text, "      %p\n", symbol.address);
            continue;
        }
        const char *name = symbol.name ? symbol.name : "?";
        fprintf(report->text, "      %.*s (", (int)strcspn(name, "."), name);
        print_text(report->text, symbol.file);
        fprintf(report->text, "+%#" PRIxPTR ")\n", symbol.offset);
    }
}

/* Its frames must be on the stack, which a task that shares one may first have to be given. */
static const char *obstacle(const report *report, weft__task *task, const weft_fiber *fiber)
{
    if (!weft__context_unwind)
        return "the ucontext switch gives none";
    if (!fiber->started)
        return "it has not run yet";
    if (!weft__shares_stack(task) || fiber != &task->fiber || task == report->running)
        return NULL;
    if (report->running && weft__shares_stack(report->running))
        return "the running task has the shared stack";
    return weft__special_enter(task) ? NULL : "out of memory";
}

static void print_backtrace(const report *report, weft__task *task, const weft_fiber *fiber)
{
    void *frames[WEFT__MAX_FRAMES];
    const char *why_not;
    if (task == report->running && report->stuck) {
        /* It goes on running, so only its thread could say. */
        print_frames(report, frames, weft__stuck_backtrace(frames));
    } else if (fiber == weft__fibers.current) {
        int count = backtrace(frames, WEFT__MAX_FRAMES);
        int first = weft__find_frame(frames, count, report->caller);
        print_frames(report, frames + first, count - first);
    } else if ((why_not = obstacle(report, task, fiber))) {
        fprintf(report->text, "      no backtrace: %s\n", why_not);
    } else {
        int count = weft__context_unwind(&fiber->context, frames, WEFT__MAX_FRAMES, backtrace);
        print_frames(report, frames + UNWINDER_FRAMES, count - UNWINDER_FRAMES);
    }
}

static void print_task(weft__task *task, void *arg)
{
    const report *report = arg;
    FILE *text = report->text;
    bool running = task == report->running;
    fprintf(text, "  fiber %" PRIu64 " \"", task->fiber.id);
    print_text(text, task->fiber.name);
    if (!running && task->waiter.reason && task->waiter.ticket) {
        fputs("\" parked: ", text);
        print_text(text, task->waiter.reason);
        if (weft__table_address_of(task))
            fprintf(text, " at %p", weft__table_address_of(task));
    } else {
        fputs(running ? "\" running" : "\" ready", text);
    }
    fputc('\n', text);

    const weft_fiber *fiber = running ? weft__fibers.current : task->top;
    if (running && report->stuck)
        fiber = &task->fiber;
    for (; fiber != &task->fiber; fiber = fiber->resumer) {
        fprintf(text, "    in fiber %" PRIu64 " \"", fiber->id);
        print_text(text, fiber->name);
        fputs("\", which it has resumed\n", text);
        print_backtrace(report, task, fiber);
        fputs("    resumed from\n", text);
    }
    print_backtrace(report, task, fiber);
}

static void print_worker(report *report, weft__worker *worker)
{
    bool own = worker == weft__here.worker;
    weft__stillness stillness = own ? WEFT__STILL : weft__hold(worker);
    size_t live = weft__live_tasks(worker);
    fprintf(report->text, "worker %u: %zu %s%s\n", worker->index, live,
            live == 1 ? "task" : "tasks",
            stillness == WEFT__MOVING ? ", not shown because the worker does not answer" : "");
    /* A worker that has stopped counts as still, but may be freeing its spare tasks. */
    if (stillness != WEFT__MOVING && live > 0) {
        report->stuck = stillness == WEFT__STUCK;
        report->running = own || report->stuck ? weft__peek_task(worker) : NULL;
        weft__for_each_task(worker, print_task, report);
    }
    weft__let_go(worker);
}

static int write_all(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EINTR)
            return -errno;
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        }
    }
    return 0;
}

int weft__dump(int fd, const weft_scheduler *only, const void *caller)
{
    /* The first call loads the unwinder, which a signal handler could not. */
    void *unused;
    backtrace(&unused, 1);
    char *bytes = NULL;
    size_t size = 0;
    weft__symbols *symbols = weft__symbols_create();
    FILE *text = symbols ? open_memstream(&bytes, &size) : NULL;
    if (!text) {
        weft__symbols_destroy(symbols);
        return -ENOMEM;
    }
    report report = {.text = text, .symbols = symbols, .caller = caller};

    weft__lock(&weft__registry_lock);
    unsigned number = 0;
    WEFT__FOR_EACH_SCHEDULER (scheduler) {
        if (only && scheduler != only)
            continue;
        fprintf(text, "weft: scheduler %u\n", number++);
        for (unsigned i = 0; i < scheduler->count; i++)
            print_worker(&report, &scheduler->workers[i]);
    }
    weft__unlock(&weft__registry_lock);
    weft__symbols_destroy(symbols);
    if (number == 0)
        fputs("weft: no scheduler\n", text);

    bool failed = ferror(text);
    int error = fclose(text) || failed ? -ENOMEM : write_all(fd, bytes, size);
    free(bytes);
    return error;
}

int weft_dump(int fd)
{
    int saved = errno;
    int error = weft__dump(fd, NULL, __builtin_return_address(0));
    errno = saved;
    return error;
}
