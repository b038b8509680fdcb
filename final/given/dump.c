/* The dump is put together in memory while each worker in turn stands still, and written
 * afterwards: the reader of `fd` may be one of the tasks. */
#include <dlfcn.h>
#include <execinfo.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "observe.h"

typedef struct report {
    FILE *text;
    weft__task *running; /* of the worker that is being looked at */
    bool stuck;
} report;

/* A name is the program's text, and must not pass for a line of the dump or steer a terminal. */
static void print_text(FILE *text, const char *name)
{
    for (; *name; name++)
        fputc((unsigned char)*name < ' ' || *name == '\177' ? '?' : *name, text);
}

/* `file+offset` is what addr2line wants. One less than a return address is inside the call. */
static void print_frames(FILE *text, void *const *frames, int count)
{
    for (int i = 0; i < count; i++) {
        const char *address = (const char *)frames[i] - 1;
        Dl_info found;
        struct link_map *object;
        if (!dladdr1(address, &found, (void **)&object, RTLD_DL_LINKMAP))
            fprintf(text, "      %p\n", (const void *)address);
        else
            fprintf(text, "      %s (%s+%#" PRIxPTR ")\n", found.dli_sname ? found.dli_sname : "?",
                    found.dli_fname, (uintptr_t)address - object->l_addr);
    }
}

static void print_backtrace(const report *report, weft__task *task, const weft_fiber *fiber)
{
    void *own[WEFT__MAX_FRAMES], **frames = own;
    int count = 0;
    if (task == report->running && report->stuck) {
        /* It goes on running, so only its thread could say. */
        count = weft__stuck_backtrace(&frames);
    } else if (fiber == weft__fibers.current) {
        count = backtrace(own, WEFT__MAX_FRAMES);
    } else if (weft__context_unwind && fiber->started) {
        bool stack_in_use = report->running && report->running->job.special;
        bool copied_away = task->job.special && fiber == &task->fiber && task != report->running;
        if (!copied_away || (!stack_in_use && weft__special_enter(task)))
            count = weft__context_unwind(&fiber->context, own, WEFT__MAX_FRAMES, backtrace);
    }
    print_frames(report->text, frames, count);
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

static void print_worker(FILE *text, weft__worker *worker)
{
    bool own = worker == weft__here.worker;
    weft__stillness stillness = own ? WEFT__STILL : weft__hold(worker);
    size_t live = weft__live_tasks(worker);
    fprintf(text, "worker %u: %zu %s%s\n", worker->index, live, live == 1 ? "task" : "tasks",
            stillness == WEFT__MOVING ? ", not shown because the worker does not answer" : "");
    if (stillness != WEFT__MOVING) {
        report report = {.text = text, .stuck = stillness == WEFT__STUCK};
        report.running = own || report.stuck ? weft__peek_task(worker) : NULL;
        weft__for_each_task(worker, print_task, &report);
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

int weft__dump(int fd, const weft_scheduler *only)
{
    /* The first call loads the unwinder, which a signal handler could not. */
    void *unused;
    backtrace(&unused, 1);
    char *bytes = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&bytes, &size);
    if (!text)
        return -ENOMEM;

    weft__lock(&weft__registry_lock);
    unsigned number = 0;
    WEFT__FOR_EACH_SCHEDULER (scheduler) {
        if (only && scheduler != only)
            continue;
        fprintf(text, "weft: scheduler %u\n", number++);
        for (unsigned i = 0; i < scheduler->count; i++)
            print_worker(text, &scheduler->workers[i]);
    }
    weft__unlock(&weft__registry_lock);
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
    int error = weft__dump(fd, NULL);
    errno = saved;
    return error;
}
