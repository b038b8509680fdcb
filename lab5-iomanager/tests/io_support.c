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

static weft_fn locking_call;
static atomic_bool call_returned;

static void make_call(void *unused)
{
    locking_call(unused);
    call_returned = true;
}

void check_takes_the_lock(const char *name, weft_fn call)
{
    weft__fd *entry = ref_to(ours).entry;
    weft_thread *thread;
    locking_call = call;
    call_returned = false;
    weft__lock(&entry->lock);
    uint32_t generation = entry->generation;
    CHECK_OK(weft_thread_create(&thread, make_call, NULL, NULL));
    WAIT_UNTIL(call_returned || thread_is_asleep(weft_thread_id(thread)));
    if (call_returned)
        FAIL("%s returned while another thread held the entry's lock", name);
    if (entry->generation != generation)
        FAIL("%s raised the generation before it had the entry's lock", name);
    weft__unlock(&entry->lock);
    CHECK_OK(weft_thread_join(thread));
}

static atomic_int forgetful_thread;

// Stands in for another thread, which forgets `ours` the moment that this one lets go of its lock.
void __real_weft__unlock_contended(weft__mutex *lock);
void __wrap_weft__unlock_contended(weft__mutex *lock)
{
    __real_weft__unlock_contended(lock);
    if (forgetful_thread != test_thread_id() || lock != &ref_to(ours).entry->lock)
        return;
    forgetful_thread = 0;
    weft__fd *entry = ref_to(ours).entry;
    weft__lock(lock);
    weft__fd_next_generation(entry);
    weft__side_wake(&entry->sides[weft__side_index(WEFT_READ)], -EBADF);
    weft__unlock(lock);
}

static void check_notices_forget(weft_fn how, bool before)
{
    test_note("the descriptor is forgotten just %s the entry's lock",
              before ? "before the waiter takes" : "as the waiter releases");
    open_pair();
    weft_scheduler *scheduler = scheduler_apart(1);
    weft__fd *entry = ref_to(ours).entry;
    watch reader = {.event = WEFT_READ};
    weft__lock(&entry->lock);
    begin_apart(scheduler, 0, how, &reader);
    if (before)
        weft__fd_next_generation(entry);
    else
        forgetful_thread = reader.thread;
    weft__unlock(&entry->lock);
    WAIT_UNTIL(reader.ends);
    weft_scheduler_destroy(scheduler);
    CHECK_ENDED(reader, -EBADF);
    close_pair();
}

void check_notices_forget_at_the_lock(weft_fn how)
{
    check_notices_forget(how, true);
    check_notices_forget(how, false);
}
