/* Each public call and hook, among `size` of whatever it has to find its way through. Every case
 * prints nanoseconds for one unit of work, so a figure that grows with the size shows a cost that
 * should not. */
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <unistd.h>

#include "on_weft.h"

/* Each case does about this many units, in rounds of `size`. */
enum {
    UNITS = 200000,
    SLOW_UNITS = 20000
};

#define TIMED(units, round)                        \
    do {                                           \
        long rounds = (units) / size + 1;          \
        round;                                     \
        int64_t start = now_ns();                  \
        for (long done = 0; done < rounds; done++) \
            round;                                 \
        figure = ns_each(start, rounds * size);    \
    } while (0)

#define EACH(i) for (long i = 0; i < size; i++)

static void *array_of(size_t each)
{
    void *array = calloc((size_t)size + 1, each);
    MUST(array);
    return array;
}

static void nothing(void *unused)
{
    (void)unused;
}

static void *nothing_back(void *unused)
{
    return unused;
}

static weft_task **tasks;

static void start_tasks(weft_task_fn fn, const weft_task_options *options)
{
    if (!tasks)
        tasks = array_of(sizeof *tasks);
    EACH (i)
        MUST_WORK(weft_spawn(&tasks[i], fn, (void *)i, options));
    weft_yield();
}

static void join_tasks(void)
{
    EACH (i)
        MUST_WORK(weft_join(tasks[i], NULL));
}

/* ---- Fibers and tasks ---- */

static void fiber_round(weft_fiber **fibers)
{
    EACH (i)
        MUST_WORK(weft_fiber_create(&fibers[i], nothing, NULL, NULL) ||
                  weft_fiber_resume(fibers[i]));
    EACH (i)
        weft_fiber_destroy(fibers[i]);
}

TASK_CASE(fibers)
{
    weft_fiber **all = array_of(sizeof *all);
    TIMED(SLOW_UNITS, fiber_round(all));
    free(all);
}

TASK_CASE(spawn_join)
{
    TIMED(UNITS, (start_tasks(nothing_back, NULL), join_tasks()));
}

TASK_CASE(priorities)
{
    TIMED(UNITS, (start_tasks(nothing_back, &(weft_task_options){.priority = WEFT_PRIORITY_LOW}),
                  join_tasks()));
}

static void *yield_ten_times(void *unused)
{
    for (int i = 0; i < 10; i++)
        weft_yield();
    return unused;
}

TASK_CASE(shared_stacks)
{
    TIMED(SLOW_UNITS,
          (start_tasks(yield_ten_times, &(weft_task_options){.shared_stack = true}), join_tasks()));
}

TASK_CASE(batch)
{
    weft_work *items = array_of(sizeof *items);
    EACH (i)
        items[i].fn = nothing;
    weft_scheduler *scheduler = weft_scheduler_current();
    TIMED(UNITS,
          (MUST_WORK(weft_scheduler_submit_batch(scheduler, WEFT_ANY_WORKER, items, (size_t)size)),
           weft_yield()));
    free(items);
}

static void *sleep_long(void *unused)
{
    weft_sleep(60 * WEFT_SECOND);
    return unused;
}

static void cancel_round(void)
{
    start_tasks(sleep_long, NULL);
    EACH (i)
        weft_cancel(tasks[i]);
    join_tasks();
}

TASK_CASE(sleep_cancel)
{
    TIMED(UNITS, cancel_round());
}

static weft_local key;

static void *use_local(void *value)
{
    MUST(weft_local_set(key, value) == 0 && weft_local_get(key) == value);
    return NULL;
}

TASK_CASE(locals)
{
    MUST_WORK(weft_local_create(&key, nothing));
    TIMED(UNITS, (start_tasks(use_local, NULL), join_tasks()));
}

TASK_CASE(dump)
{
    int null = open("/dev/null", O_WRONLY);
    start_tasks(sleep_long, NULL);
    TIMED(0, MUST_WORK(weft_dump(null)));
    EACH (i)
        weft_cancel(tasks[i]);
    join_tasks();
}

/* ---- Timers ---- */

static long fired;

static void count_firing(void *unused)
{
    (void)unused;
    fired++;
}

static void firing_round(weft_timer **timers)
{
    fired = 0;
    EACH (i)
        weft_timer_start(timers[i], next_random() % 1000);
    while (fired < size)
        weft_sleep(0);
}

TASK_CASE(timers_firing)
{
    weft_timer **timers = array_of(sizeof *timers);
    EACH (i)
        MUST_WORK(weft_timer_create(&timers[i], weft_timers_current(), count_firing, NULL, NULL));
    TIMED(UNITS, firing_round(timers));
    EACH (i)
        weft_timer_destroy(timers[i]);
    free(timers);
}

/* ---- Many waiters on one thing ---- */

static weft_chan *chan;
static weft_mutex *mutex;
static weft_cond *cond;
static weft_semaphore *semaphore;
static weft_waitgroup *group;

static void *receive(void *unused)
{
    MUST_WORK(weft_chan_recv(chan, NULL));
    return unused;
}

static void channel_round(void)
{
    start_tasks(receive, NULL);
    EACH (i)
        MUST_WORK(weft_chan_send(chan, NULL));
    join_tasks();
}

TASK_CASE(channel_waiters)
{
    chan = new_chan(0);
    TIMED(UNITS, channel_round());
}

static void *wait_on_each(void *unused)
{
    MUST_WORK(weft_mutex_lock(mutex) || weft_cond_wait(cond, mutex) || weft_mutex_unlock(mutex));
    MUST_WORK(weft_semaphore_acquire(semaphore) || weft_waitgroup_done(group));
    return unused;
}

static void lock_round(void)
{
    MUST_WORK(weft_waitgroup_add(group, (size_t)size));
    start_tasks(wait_on_each, NULL);
    MUST_WORK(weft_mutex_lock(mutex));
    weft_cond_broadcast(cond);
    weft_yield();
    MUST_WORK(weft_mutex_unlock(mutex));
    EACH (i)
        MUST_WORK(weft_semaphore_release(semaphore));
    MUST_WORK(weft_waitgroup_wait(group));
    join_tasks();
}

TASK_CASE(lock_waiters)
{
    MUST_WORK(weft_mutex_create(&mutex) || weft_cond_create(&cond) ||
              weft_semaphore_create(&semaphore, 0) || weft_waitgroup_create(&group));
    TIMED(UNITS, lock_round());
}

static void send_on(void *target)
{
    MUST_WORK(weft_chan_send(target, NULL));
}

TASK_CASE(select_cases)
{
    weft_case *cases = array_of(sizeof *cases);
    EACH (i)
        cases[i].chan = new_chan(0);
    TIMED(UNITS, MUST(weft_go(send_on, cases[next_random() % size].chan) == 0 &&
                      weft_select(cases, (size_t)size, WEFT_NEVER) >= 0));
    free(cases);
}

/* ---- Descriptors ---- */

static int ends[2];

static void *read_one_byte(void *unused)
{
    MUST(read(ends[0], &(char){0}, 1) == 1);
    return weft_chan_send(chan, NULL) ? NULL : unused;
}

/* One byte at a time, each taken before the next is sent. */
static void reader_round(void)
{
    start_tasks(read_one_byte, NULL);
    EACH (i)
        MUST(write(ends[1], "x", 1) == 1 && weft_chan_recv(chan, NULL) == 0);
    join_tasks();
}

TASK_CASE(one_socket_readers)
{
    chan = new_chan(0);
    MUST_WORK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    TIMED(2000, reader_round());
}

static int listener;
static struct sockaddr_in address;

static void *accept_one(void *unused)
{
    MUST_WORK(close(accept(listener, NULL, NULL)) || weft_chan_send(chan, NULL));
    return unused;
}

static void acceptor_round(void)
{
    start_tasks(accept_one, NULL);
    EACH (i) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        MUST_WORK(connect(fd, (struct sockaddr *)&address, sizeof address) ||
                  weft_chan_recv(chan, NULL) || close(fd));
    }
    join_tasks();
}

TASK_CASE(one_listener_acceptors)
{
    uint16_t port = 0;
    chan = new_chan(0);
    listener = weft_listen(NULL, &port);
    MUST_WORK(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    TIMED(2000, acceptor_round());
}

static struct pollfd *counters;

static void open_counters(void)
{
    counters = array_of(sizeof *counters);
    EACH (i) {
        counters[i] = (struct pollfd){.fd = eventfd(0, 0), .events = POLLIN};
        MUST(counters[i].fd >= 0);
    }
}

static void *read_counter(void *index)
{
    MUST(read(counters[(long)index].fd, &(uint64_t){0}, 8) == 8);
    return NULL;
}

static void raise_counter(void *index)
{
    MUST(write(counters[(long)index].fd, &(uint64_t){1}, 8) == 8);
}

static void counter_round(void)
{
    start_tasks(read_counter, NULL);
    EACH (i)
        raise_counter((void *)i);
    join_tasks();
}

TASK_CASE(descriptors)
{
    open_counters();
    TIMED(SLOW_UNITS, counter_round());
}

static void on_counter(void *index, int result)
{
    MUST(result == 0 && !read_counter(index) && weft_waitgroup_done(group) == 0);
}

static void callback_round(void)
{
    weft_waitgroup_add(group, (size_t)size);
    EACH (i) {
        MUST_WORK(weft_io_add(counters[i].fd, WEFT_READ, on_counter, (void *)i));
        raise_counter((void *)i);
    }
    weft_waitgroup_wait(group);
}

TASK_CASE(callbacks)
{
    open_counters();
    MUST_WORK(weft_waitgroup_create(&group));
    TIMED(SLOW_UNITS, callback_round());
}

static int wait_in_poll(void)
{
    return poll(counters, (nfds_t)size, -1);
}

static int wait_in_select(void)
{
    fd_set set;
    FD_ZERO(&set);
    EACH (i)
        FD_SET(counters[i].fd, &set);
    return select(counters[size - 1].fd + 1, &set, NULL, NULL, NULL);
}

static void wait_for_one(int (*wait)(void))
{
    void *index = (void *)(next_random() % size);
    MUST(weft_go(raise_counter, index) == 0 && wait() == 1);
    read_counter(index);
}

TASK_CASE(poll_entries)
{
    open_counters();
    TIMED(UNITS, wait_for_one(wait_in_poll));
}

TASK_CASE(select_entries)
{
    open_counters();
    TIMED(UNITS, wait_for_one(wait_in_select));
}

static int epoll;

static int wait_in_epoll(void)
{
    return epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
}

TASK_CASE(epoll_waits)
{
    open_counters();
    epoll = epoll_create1(0);
    EACH (i)
        MUST_WORK(epoll_ctl(epoll, EPOLL_CTL_ADD, counters[i].fd,
                            &(struct epoll_event){.events = EPOLLIN}));
    TIMED(SLOW_UNITS, EACH (i) wait_for_one(wait_in_epoll));
}

static char *bytes;

static void *drain(void *unused)
{
    MUST(recv(ends[0], bytes, (size_t)size * 1024, MSG_WAITALL) == size * 1024);
    return unused;
}

static void transfer_round(void)
{
    weft_task *reader;
    MUST_WORK(weft_spawn(&reader, drain, NULL, NULL));
    MUST(write(ends[1], bytes, (size_t)size * 1024) == size * 1024);
    MUST_WORK(weft_join(reader, NULL));
}

TASK_CASE(kibibytes)
{
    bytes = array_of(1024);
    MUST_WORK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    TIMED(UNITS, transfer_round());
}

/* ---- Helper threads ---- */

static void *block_briefly(void *unused)
{
    MUST_WORK(weft_blocking(nothing, NULL));
    return unused;
}

TASK_CASE(blocking_calls)
{
    TIMED(SLOW_UNITS, (start_tasks(block_briefly, NULL), join_tasks()));
}

static void *look_up(void *unused)
{
    struct addrinfo *found;
    MUST_WORK(getaddrinfo("127.0.0.1", "80", NULL, &found));
    freeaddrinfo(found);
    return unused;
}

TASK_CASE(look_ups)
{
    TIMED(2000, (start_tasks(look_up, NULL), join_tasks()));
}

#define CASE(name)  \
    {               \
#name, name \
    }

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        CASE(fibers),
        CASE(spawn_join),
        CASE(priorities),
        CASE(shared_stacks),
        CASE(batch),
        CASE(sleep_cancel),
        CASE(locals),
        CASE(dump),
        CASE(timers_firing),
        CASE(channel_waiters),
        CASE(lock_waiters),
        CASE(select_cases),
        CASE(one_socket_readers),
        CASE(one_listener_acceptors),
        CASE(descriptors),
        CASE(callbacks),
        CASE(poll_entries),
        CASE(select_entries),
        CASE(epoll_waits),
        CASE(kibibytes),
        CASE(blocking_calls),
        CASE(look_ups),
        {0},
    };
    return run_case(cases, argc, argv);
}
