#include "io_support.h"

#include <fcntl.h>
#include <sys/socket.h>

int ours, theirs;

void open_pair(void)
{
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    ours = ends[0];
    theirs = ends[1];
}

void close_pair(void)
{
    close(ours);
    close(theirs);
}

void reopen_pair(void)
{
    int number = ours;
    close_pair();
    open_pair();
    CHECK_EQ(ours, number);
}

void send_byte(void)
{
    CHECK_EQ(write(theirs, "x", 1), 1);
}

void receive_byte(void)
{
    char byte;
    CHECK_EQ(read(ours, &byte, 1), 1);
}

static char bulk[16384];

void fill_buffer(void)
{
    while (write(ours, bulk, sizeof bulk) > 0)
        continue;
    CHECK_EQ(errno, EAGAIN);
}

void drain_buffer(void)
{
    while (read(theirs, bulk, sizeof bulk) > 0)
        continue;
}

int closed_number(void)
{
    CHECK_ERRNO(fcntl(200, F_GETFD), EBADF);
    return 200;
}

int open_plain_file(void)
{
    int fd = open("/dev/null", O_RDONLY);
    CHECK_GE(fd, 0);
    return fd;
}

weft__fd_ref ref_to(int fd)
{
    weft__fd_ref ref;
    CHECK_OK(weft__fd_ref_init(&ref, fd));
    return ref;
}

void raise_generation(int fd)
{
    weft__fd *entry = ref_to(fd).entry;
    weft__lock(&entry->lock);
    weft__fd_next_generation(entry);
    weft__unlock(&entry->lock);
}

_Thread_local void (*syscall_spy)(long number, const long *arguments);

long __real_weft__syscall(long number, long a, long b, long c, long d, long e, long f);
long __wrap_weft__syscall(long number, long a, long b, long c, long d, long e, long f)
{
    int error = fault_poll_syscall(number);
    if (error)
        return -error;
    if (syscall_spy)
        syscall_spy(number, (const long[]){a, b, c, d, e, f});
    return __real_weft__syscall(number, a, b, c, d, e, f);
}

void end_watch(void *arg, int result)
{
    watch *watch = arg;
    CHECK_NOT_NULL(weft__here.task);
    watch->result = result;
    watch->worker = weft_worker_index();
    watch->ends++;
}

void wait_as_task(void *arg)
{
    watch *watch = arg;
    watch->waiter = weft__waiter_self();
    watch->thread = test_thread_id();
    end_watch(watch, weft_io_wait(ours, watch->event, WEFT_NEVER));
}

void wait_as_callback(void *arg)
{
    watch *watch = arg;
    watch->thread = test_thread_id();
    int error = weft_io_add(ours, watch->event, end_watch, watch);
    if (error)
        end_watch(watch, error);
}

void begin_here(weft_scheduler *scheduler, weft_fn how, watch *watch)
{
    CHECK_OK(weft_scheduler_submit(scheduler, 0, how, watch));
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    if (watch->ends)
        FAIL("a wait that should go on has ended, with result %d", watch->result);
}

void begin_apart(weft_scheduler *scheduler, int worker, weft_fn how, watch *watch)
{
    CHECK_OK(weft_scheduler_submit(scheduler, worker, how, watch));
    WAIT_UNTIL(watch->thread != 0);
    wait_until_asleep(watch->thread);
}

bool wake_side(int event, int result)
{
    weft__fd *entry = ref_to(ours).entry;
    weft__lock(&entry->lock);
    bool any = weft__side_wake(&entry->sides[weft__side_index(event)], result);
    weft__unlock(&entry->lock);
    return any;
}

void report_readable(void)
{
    weft__fd_ref ref = ref_to(ours);
    weft__io_ready(&ref, EPOLLIN);
}

void report_readable_as_job(void *unused)
{
    (void)unused;
    report_readable();
}

void check_drained_saves_the_call(weft_fn how)
{
    test_note("two waits with WEFT_DRAINED, of which only the first needs epoll_ctl");
    open_pair();
    weft_scheduler *scheduler = scheduler_here();
    unsigned long calls[2];
    for (int round = 0; round < 2; round++) {
        watch reader = {.event = WEFT_READ | WEFT_DRAINED};
        begin_here(scheduler, how, &reader);
        report_readable();
        CHECK_OK(weft_scheduler_run(scheduler));
        calls[round] = count_syscalls(SYS_epoll_ctl);
    }
    CHECK_EQ(calls[1], calls[0]);
    weft_scheduler_destroy(scheduler);
    close_pair();
}
