/* What hooked locks do that has no counterpart on threads, or involves signals and processes. */
#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "given_side_by_side.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t semaphore;
static atomic_bool done;

TASK(lock_and_unlock)
{
    CHECK_OK(pthread_mutex_lock(arg));
    return boxed(pthread_mutex_unlock(arg));
}

TASK(wait_for_a_unit)
{
    return boxed(sem_wait(arg));
}

/* ---- Taking turns. ---- */

static void lock_in_way(intptr_t way)
{
    if (way == 3)
        flockfile(stdin);
    else
        CHECK_OK(way == 0   ? pthread_mutex_lock(&mutex)
                 : way == 1 ? pthread_rwlock_wrlock(&rwlock)
                            : sem_wait(&semaphore));
}

static void unlock_in_way(intptr_t way)
{
    if (way == 3)
        funlockfile(stdin);
    else
        CHECK_OK(way == 0   ? pthread_mutex_unlock(&mutex)
                 : way == 1 ? pthread_rwlock_unlock(&rwlock)
                            : sem_post(&semaphore));
}

TASK(get_in_once)
{
    lock_in_way((intptr_t)arg);
    done = true;
    unlock_in_way((intptr_t)arg);
    return NULL;
}

TEST_ON(1, a_task_that_locks_again_at_once_starves_nobody)
{
    CHECK_OK(sem_init(&semaphore, 0, 1));
    for (intptr_t way = 0; way < 4; way++) {
        done = false;
        lock_in_way(way);
        weft_task *waiter = parked(SPAWN(get_in_once, boxed(way)));
        unlock_in_way(way);
        CHECK(!done);
        lock_in_way(way);
        CHECK(done);
        unlock_in_way(way);
        joined(waiter);
    }
}

/* More addresses than buckets, and several tasks at each. */
TEST_ON(1, each_address_has_its_own_queue)
{
    size_t count = scaled(1500, 20);
    sem_t *semaphores = calloc(count, sizeof *semaphores);
    weft_task **tasks = calloc(2 * count, sizeof *tasks);
    for (size_t i = 0; i < count; i++)
        CHECK_OK(sem_init(&semaphores[i], 0, 0));
    for (size_t i = 0; i < 2 * count; i++)
        tasks[i] = SPAWN(wait_for_a_unit, &semaphores[i % count]);
    parked(tasks[2 * count - 1]);
    for (size_t i = 0; i < 2 * count; i++) {
        size_t which = i * 7 % count;
        CHECK_OK(sem_post(&semaphores[which]));
        CHECK_OK(joined(tasks[which + i / count * count]));
    }
    free(tasks);
    free(semaphores);
}

/* ---- Where the hooks are otherwise off. ---- */

static void hold_across_a_yield(void *unused)
{
    (void)unused;
    weft_hooks_enable(false);
    CHECK_OK(pthread_mutex_lock(&mutex));
    weft_task *waiter = SPAWN(lock_and_unlock, &mutex);
    weft_yield();
    CHECK_TIMES_OUT(CLOCK_REALTIME, pthread_mutex_timedlock(&mutex, &until), ETIMEDOUT);
    CHECK_OK(pthread_mutex_unlock(&mutex));
    CHECK_OK(joined(waiter));
    done = true;
}

TEST(a_mutex_parks_without_hooks_or_timers)
{
    weft_scheduler *scheduler;
    weft_scheduler_options options = {.workers = 1, .driver = &weft_basic_driver};
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, hold_across_a_yield, NULL));
    weft_scheduler_destroy(scheduler);
    CHECK(done);
}

TEST_ON(1, cancellation_ends_a_wait_for_a_file_but_not_for_a_mutex)
{
    CHECK_OK(pthread_mutex_lock(&mutex));
    weft_task *waiter = parked(SPAWN(lock_and_unlock, &mutex)), *self;
    weft_cancel(waiter);
    parked(waiter);
    CHECK_OK(pthread_mutex_unlock(&mutex));
    CHECK_OK(joined(waiter));

    char path[64];
    int first = memfd_create("locked", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", first);
    int second = open(path, O_RDONLY);
    CHECK_OK(flock(first, LOCK_SH));
    CHECK_OK(weft_self(&self));
    weft_cancel(self);
    CHECK_ERRNO(flock(second, LOCK_EX), ECANCELED);
    weft_detach(self);
    close(first);
    close(second);
}

TASK(wait_without_memory)
{
    CHECK_OK(pthread_mutex_lock(&mutex));
    fault_alloc(1);
    CHECK_EQ(pthread_cond_timedwait(&cond, &mutex, LONG_AGO), ETIMEDOUT);
    CHECK_OK(pthread_mutex_unlock(&mutex));
    fault_alloc(1);
    flockfile(stdin);
    funlockfile(stdin);
    fault_alloc(1);
    CHECK_TIMES_OUT(CLOCK_REALTIME, sem_timedwait(&semaphore, &until), -1);
    return boxed(fault_clear());
}

TEST_ON(1, a_wait_needs_no_memory)
{
    CHECK_OK(sem_init(&semaphore, 0, 0));
    CHECK_EQ(joined(SPAWN(wait_without_memory, NULL, .shared_stack = true)), 3);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

/* The new thread posts a semaphore on its creator's stack. */
TASK(start_a_thread)
{
    weft_thread *thread;
    CHECK_OK(weft_thread_create(&thread, do_nothing, NULL, NULL));
    return boxed(weft_thread_join(thread));
}

TEST_ON(1, a_lock_on_a_shared_stack_stays_in_place)
{
    weft_task *tasks[4];
    for (int i = 0; i < 4; i++)
        tasks[i] = SPAWN(start_a_thread, NULL, .shared_stack = true);
    for (int i = 0; i < 4; i++)
        CHECK_OK(joined(tasks[i]));
}

/* ---- Deadlock. ---- */

static pthread_mutex_t pair[2];

TASK(lock_both)
{
    intptr_t first = (intptr_t)arg;
    CHECK_OK(pthread_mutex_lock(&pair[first]));
    weft_yield();
    FAIL("it got the second mutex: %d", pthread_mutex_lock(&pair[!first]));
}

static void lock_in_both_orders(void *unused)
{
    (void)unused;
    weft_detach(SPAWN(lock_both, boxed(0), .name = "one"));
    weft_detach(SPAWN(lock_both, boxed(1), .name = "other", .shared_stack = true));
}

TEST(a_deadlock_of_mutexes_is_reported)
{
    if (under_tsan() || under_emulator())
        test_skip("the tool has a thread of its own");
    capture_stderr();
    CHECK_EQ(weft_run(1, lock_in_both_orders, NULL), -EDEADLK);
    char line[100];
    snprintf(line, sizeof line, "\"one\" parked: pthread_mutex_lock at %p\n", (void *)&pair[1]);
    CHECK_CONTAINS(text_of(STDERR_FILENO), line);
    /* Nobody is left in the table to be woken. */
    for (int i = 0; i < 2; i++)
        CHECK_OK(pthread_mutex_unlock(&pair[i]));
}

static void *unlock_late(void *unused)
{
    test_sleep_ns(120 * WEFT_MILLISECOND);
    CHECK_OK(pthread_mutex_unlock(&mutex));
    return unused;
}

static void lock_as_first_task(void *unused)
{
    (void)unused;
    CHECK_NULL(lock_and_unlock(&mutex));
}

TEST(a_mutex_that_a_thread_will_unlock_is_no_deadlock)
{
    pthread_t thread;
    CHECK_OK(pthread_mutex_lock(&mutex));
    CHECK_OK(pthread_create(&thread, NULL, unlock_late, NULL));
    CHECK_OK(weft_run(1, lock_as_first_task, NULL));
    CHECK_OK(pthread_join(thread, NULL));
}

/* ---- The library's own locks. ---- */

/* What pthread_mutex_lock stands for in a lab's code. */
int weft__blocking_mutex_lock(pthread_mutex_t *lock);

static void *unlock_once_blocked(void *worker)
{
    wait_until_asleep((pid_t)(intptr_t)worker);
    CHECK_OK(pthread_mutex_unlock(&mutex));
    return NULL;
}

TASK(set_done)
{
    done = true;
    return NULL;
}

TEST_ON(1, a_lock_inside_the_library_never_gives_way)
{
    pthread_t thread;
    CHECK_OK(pthread_mutex_lock(&mutex));
    CHECK_OK(pthread_create(&thread, NULL, unlock_once_blocked, boxed(test_thread_id())));
    weft_task *other = SPAWN(set_done, NULL);
    CHECK_OK(weft__blocking_mutex_lock(&mutex));
    CHECK(!done);
    CHECK_OK(pthread_mutex_unlock(&mutex));
    CHECK_OK(pthread_join(thread, NULL));
    joined(other);
}

/* ---- Signals. ---- */

static void post(int number)
{
    (void)number;
    sem_post(&semaphore);
}

static void *raise_the_signal(void *unused)
{
    raise(SIGUSR1);
    return unused;
}

TEST_ON(2, a_signal_handler_may_post_a_semaphore)
{
    CHECK_OK(sem_init(&semaphore, 0, 0));
    signal(SIGUSR1, post);
    for (unsigned i = 0; i < 4; i++) {
        weft_task *waiter =
            parked(SPAWN(wait_for_a_unit, &semaphore, .pinned = true, .worker = i % 2));
        pthread_t thread;
        if (i < 2) {
            raise_the_signal(NULL);
        } else {
            CHECK_OK(pthread_create(&thread, NULL, raise_the_signal, NULL));
            CHECK_OK(pthread_join(thread, NULL));
        }
        CHECK_OK(joined(waiter));
    }
}

/* ---- Threads that are cancelled or exit. ---- */

static void unlock_on_cancel(void *checked)
{
    CHECK_OK(pthread_mutex_unlock(checked));
    done = true;
}

static void *wait_until_cancelled(void *checked)
{
    CHECK_OK(pthread_mutex_lock(checked));
    pthread_cleanup_push(unlock_on_cancel, checked);
    for (;;)
        pthread_cond_wait(&cond, checked);
    pthread_cleanup_pop(false);
}

TEST(a_thread_that_is_cancelled_in_a_wait_has_its_mutex_again)
{
    if (under_asan() || under_tsan())
        test_skip("the tool does not follow the jump to a clean-up handler");
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, wait_until_cancelled, &checked));
    CHECK_OK(pthread_cancel(thread));
    CHECK_OK(pthread_join(thread, NULL));
    CHECK(done);
    CHECK_OK(pthread_cond_destroy(&cond));
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

static void exit_thread(void)
{
    pthread_exit(NULL);
}

static void note_done(void)
{
    done = true;
}

static void *exit_inside_once(void *unused)
{
    pthread_once(&once, exit_thread);
    return unused;
}

TEST(a_once_routine_that_is_unwound_has_not_run)
{
    if (under_asan() || under_tsan())
        test_skip("the tool does not follow the unwinding of C code");
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, exit_inside_once, NULL));
    CHECK_OK(pthread_join(thread, NULL));
    CHECK_OK(pthread_once(&once, note_done));
    CHECK(done);
}

/* ---- Other processes. ---- */

static void wait_for_the_mutex(void)
{
    lock_and_unlock(&mutex);
}

TASK(run_once)
{
    return boxed(pthread_once(&once, wait_for_the_mutex));
}

static void use_the_parents_locks(void *unused)
{
    (void)unused;
    CHECK_OK(pthread_mutex_unlock(&mutex));
    CHECK_NULL(lock_and_unlock(&mutex));
    CHECK_OK(pthread_once(&once, note_done));
    CHECK(done);
    CHECK_OK(pthread_cond_broadcast(&cond));
}

TEST_ON(1, a_child_has_none_of_its_parents_waiters)
{
    CHECK_OK(pthread_mutex_lock(&mutex));
    weft_task *waiter = parked(SPAWN(run_once, NULL));
    struct child_result child;
    run_in_child(&child, use_the_parents_locks, NULL);
    CHECK_OK(child.status);
    CHECK_OK(pthread_mutex_unlock(&mutex));
    CHECK_OK(joined(waiter));
}

static struct {
    sem_t semaphore;
    atomic_int word;
    pthread_barrier_t barrier;
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    bool signalled;
} * shared;

static void make_shared_objects(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK_OK(sem_init(&shared->semaphore, true, 0));
    pthread_barrierattr_t of_barrier = {0};
    CHECK_OK(pthread_barrierattr_setpshared(&of_barrier, PTHREAD_PROCESS_SHARED));
    CHECK_OK(pthread_barrier_init(&shared->barrier, &of_barrier, 2));
    pthread_mutexattr_t of_mutex = {0};
    CHECK_OK(pthread_mutexattr_setpshared(&of_mutex, PTHREAD_PROCESS_SHARED));
    CHECK_OK(pthread_mutex_init(&shared->mutex, &of_mutex));
    pthread_condattr_t of_cond = {0};
    CHECK_OK(pthread_condattr_setpshared(&of_cond, PTHREAD_PROCESS_SHARED));
    CHECK_OK(pthread_cond_init(&shared->cond, &of_cond));
}

static void be_the_other_process(void *unused)
{
    (void)unused;
    CHECK_OK(sem_post(&shared->semaphore));
    test_sleep_ns(2 * BRIEFLY);
    shared->word = 1;
    syscall(SYS_futex, &shared->word, FUTEX_WAKE, 1, NULL, NULL, 0);
    pthread_barrier_wait(&shared->barrier);
    CHECK_OK(pthread_mutex_lock(&shared->mutex));
    shared->signalled = true;
    CHECK_OK(pthread_cond_signal(&shared->cond));
    CHECK_OK(pthread_mutex_unlock(&shared->mutex));
}

TEST_ON(1, another_process_can_end_a_wait)
{
    make_shared_objects();
    weft_task *waiter = parked(SPAWN(wait_for_a_unit, &shared->semaphore));
    pid_t child = fork();
    if (child == 0) {
        be_the_other_process(NULL);
        raise(SIGKILL); /* past the tools' search for leaks */
    }
    while (shared->word == 0)
        syscall(SYS_futex, &shared->word, FUTEX_WAIT, 0, NULL, NULL, 0);
    CHECK_OK(joined(waiter));
    CHECK_OK(pthread_mutex_lock(&shared->mutex));
    pthread_barrier_wait(&shared->barrier);
    while (!shared->signalled)
        CHECK_OK(pthread_cond_wait(&shared->cond, &shared->mutex));
    CHECK_OK(pthread_mutex_unlock(&shared->mutex));
    CHECK_EQ(waitpid(child, NULL, 0), child);
    CHECK_OK(pthread_barrier_destroy(&shared->barrier));
    munmap(shared, sizeof *shared);
}
