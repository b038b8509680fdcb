// What the tests of this stage share.
#ifndef IO_SUPPORT_H
#define IO_SUPPORT_H

#include <unistd.h>

#include "io_driver.h"
#include "on_scheduler.h"

// Two connected non-blocking sockets. Tests wait for `ours`, and make things happen at `theirs`.
extern int ours, theirs;
void open_pair(void);
void close_pair(void);

// Closes both, and opens a new pair in which `ours` has the same number.
void reopen_pair(void);

void send_byte(void);      // makes `ours` readable
void receive_byte(void);   // undoes that
void fill_buffer(void);    // makes `ours` unwritable
void drain_buffer(void);   // undoes that
int closed_number(void);   // a number that is no descriptor
int open_plain_file(void); // a descriptor that epoll cannot watch

weft__fd_ref ref_to(int fd);

// What weft_io_forget does first, for the tasks that come before it.
void raise_generation(int fd);

// If set, it sees each system call that this thread makes through sys.h, before the kernel does.
extern _Thread_local void (*syscall_spy)(long number, const long *arguments);

// One wait for `ours`, by a task or a callback.
typedef struct watch {
    int event;
    atomic_int thread; // set just before the wait begins
    atomic_int ends;   // how often it has ended
    int result, worker;
    weft__waiter *waiter; // a task's
} watch;

// Tasks that begin the wait, and the callback that ends it. Each takes a watch.
void wait_as_task(void *watch);
void wait_as_callback(void *watch);
void end_watch(void *watch, int result);

// On a scheduler_here(): begins the wait, and checks that it does not end.
void begin_here(weft_scheduler *scheduler, weft_fn how, watch *watch);

// On a scheduler_apart(): begins the wait, and returns when that worker is asleep.
void begin_apart(weft_scheduler *scheduler, int worker, weft_fn how, watch *watch);

#define CHECK_ENDED(watch, expected)        \
    do {                                    \
        CHECK_EQ((watch).ends, 1);          \
        CHECK_EQ((watch).result, expected); \
    } while (0)

// Tells weft__io_ready that `ours` is readable. The second is for a task or a thread.
void report_readable(void);
void report_readable_as_job(void *unused);

// weft__side_wake, under the lock.
bool wake_side(int event, int result);

// Fails if a second wait with WEFT_DRAINED calls epoll_ctl.
void check_drained_saves_the_call(weft_fn how);

#endif
