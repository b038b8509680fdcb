/* Mutexes, rwlocks, spin locks and the locks of streams and files, on threads and in tasks. */
#include "call.h"
#include "hooks/helpers.h"

#include <fcntl.h>
#include <sys/file.h>
#include <threads.h>

#include "given_side_by_side.h"

/* ---- Mutexes. ---- */

static pthread_mutex_t mutex;
static struct kind {
    int type, robustness, protocol, sharing;
} kind;
static int balance;

static void make_mutex(void)
{
    pthread_mutexattr_t attributes;
    CHECK_OK(pthread_mutexattr_init(&attributes));
    CHECK_OK(pthread_mutexattr_settype(&attributes, kind.type));
    CHECK_OK(pthread_mutexattr_setrobust(&attributes, kind.robustness));
    CHECK_OK(pthread_mutexattr_setprotocol(&attributes, kind.protocol));
    CHECK_OK(pthread_mutexattr_setpshared(&attributes, kind.sharing));
    CHECK_OK(pthread_mutex_destroy(&mutex));
    CHECK_OK(pthread_mutex_init(&mutex, &attributes));
    balance = 0;
}

/* qemu-user has no robust mutexes. */
static void with_each_variety(int type, int count, void (*actor)(int me))
{
    const struct kind varieties[] = {{type, 0, 0, 0},
                                     {type, .sharing = PTHREAD_PROCESS_SHARED},
                                     {type, .protocol = PTHREAD_PRIO_INHERIT},
                                     {type, .robustness = PTHREAD_MUTEX_ROBUST}};
    for (size_t i = 0; i < (under_emulator() ? 2 : WEFT__LENGTH(varieties)); i++) {
        kind = varieties[i];
        side_by_side(make_mutex, count, actor);
    }
}

static void add_slowly(void)
{
    int before = balance;
    usleep(200);
    CHECK_EQ(balance++, before);
}

static void add_under_mutex(int me)
{
    (void)me;
    errno = EDOM;
    CHECK_OK(pthread_mutex_lock(&mutex));
    CHECK_EQ(errno, EDOM);
    add_slowly();
    CHECK_OK(pthread_mutex_unlock(&mutex));
}

TEST(a_mutex_of_any_kind_is_held_across_a_wait)
{
    for (int type = PTHREAD_MUTEX_NORMAL; type <= PTHREAD_MUTEX_ADAPTIVE_NP; type++) {
        with_each_variety(type, 3, add_under_mutex);
        CHECK_EQ(balance, 3);
    }
}

/* ThreadSanitizer sees these kinds, and reports the mistakes that the tests make on purpose. */
static bool is_watched(void)
{
    return under_tsan() && (kind.robustness || kind.protocol || kind.sharing);
}

static void be_refused(void)
{
    CHECK_EQ(pthread_mutex_trylock(&mutex), EBUSY);
    CHECK_TIMES_OUT(CLOCK_REALTIME, pthread_mutex_timedlock(&mutex, &until), ETIMEDOUT);
    CHECK_EQ(pthread_mutex_timedlock(&mutex, &(struct timespec){0}), ETIMEDOUT);
    CHECK_EQ(pthread_mutex_timedlock(&mutex, BAD_TIME), EINVAL);
    CHECK_EQ(pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, LONG_AGO), EINVAL);
    /* Valgrind lacks the system call that this takes with priority inheritance. */
    if (!kind.protocol)
        CHECK_TIMES_OUT(CLOCK_MONOTONIC, pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &until),
                        ETIMEDOUT);
    if (!is_watched())
        CHECK_EQ(pthread_mutex_unlock(&mutex), EPERM);
}

static void hold_or_be_refused(int me)
{
    bool recursive = kind.type == PTHREAD_MUTEX_RECURSIVE;
    if (me == 1) {
        await_step(1);
        be_refused();
        reach_step(2);
        struct timespec until = milliseconds_from_now(CLOCK_REALTIME, 3600000);
        CHECK_OK(pthread_mutex_timedlock(&mutex, &until));
        CHECK_EQ(balance, 1);
        CHECK_OK(pthread_mutex_unlock(&mutex));
        return;
    }
    CHECK_OK(pthread_mutex_trylock(&mutex));
    CHECK_EQ(pthread_mutex_lock(&mutex), recursive ? 0 : EDEADLK);
    CHECK_EQ(pthread_mutex_trylock(&mutex) == 0, recursive);
    for (int i = 0; recursive && i < 2; i++)
        CHECK_OK(pthread_mutex_unlock(&mutex));
    reach_step(1);
    await_step(2);
    add_slowly();
    CHECK_OK(pthread_mutex_unlock(&mutex));
}

TEST(a_recursive_mutex_lets_in_only_its_holder)
{
    with_each_variety(PTHREAD_MUTEX_RECURSIVE, 2, hold_or_be_refused);
}

TEST(an_error_checking_mutex_knows_its_holder)
{
    with_each_variety(PTHREAD_MUTEX_ERRORCHECK, 2, hold_or_be_refused);
}

static void die_or_recover(int me)
{
    if (me == 0) {
        CHECK_OK(pthread_mutex_lock(&mutex));
        reach_step(1);
        linger();
        return;
    }
    await_step(1);
    int error = pthread_mutex_lock(&mutex);
    CHECK_EQ(error, balance++ == 0 ? EOWNERDEAD : 0);
    if (error)
        CHECK_OK(pthread_mutex_consistent(&mutex));
    CHECK_OK(pthread_mutex_unlock(&mutex));
}

TEST(a_robust_mutex_tells_of_a_holder_that_has_ended)
{
    if (under_emulator() || under_tsan())
        test_skip("the tool does not follow a holder's death");
    kind = (struct kind){.robustness = PTHREAD_MUTEX_ROBUST};
    side_by_side(make_mutex, 3, die_or_recover);
    CHECK_EQ(balance, 2);
}

SIDE_BY_SIDE(a_normal_mutex_may_be_unlocked_by_another, make_mutex, 2)
{
    await_step(me);
    CHECK_OK(me == 0 ? pthread_mutex_lock(&mutex) : pthread_mutex_unlock(&mutex));
    reach_step(1);
    if (me == 0)
        add_under_mutex(me);
}

/* ---- Rwlocks. ---- */

static pthread_rwlock_t rwlock;
static int preference, sharing;
static atomic_int readers;

static void make_rwlock(void)
{
    pthread_rwlockattr_t attributes;
    CHECK_OK(pthread_rwlockattr_init(&attributes));
    CHECK_OK(pthread_rwlockattr_setkind_np(&attributes, preference));
    CHECK_OK(pthread_rwlockattr_setpshared(&attributes, sharing));
    CHECK_OK(pthread_rwlock_init(&rwlock, &attributes));
    balance = 0;
    readers = 0;
}

SIDE_BY_SIDE(readers_hold_an_rwlock_together, make_rwlock, 4)
{
    if (me == 0) {
        CHECK_OK(pthread_rwlock_wrlock(&rwlock));
        reach_step(1);
        add_slowly();
    } else {
        await_step(1);
        CHECK_OK(pthread_rwlock_rdlock(&rwlock));
        CHECK_EQ(balance, 1);
        if (++readers == 3)
            reach_step(2);
        await_step(2);
        CHECK_EQ(pthread_rwlock_trywrlock(&rwlock), EBUSY);
    }
    CHECK_OK(pthread_rwlock_unlock(&rwlock));
}

static void read_and_write_at_random(int me)
{
    (void)me;
    for (int round = 0; round < 8; round++) {
        bool writes = test_random_below(2);
        CHECK_OK(writes ? pthread_rwlock_wrlock(&rwlock) : pthread_rwlock_rdlock(&rwlock));
        int before = balance;
        usleep((useconds_t)test_random_below(100));
        CHECK_EQ(balance, before);
        if (writes)
            balance++;
        CHECK_OK(pthread_rwlock_unlock(&rwlock));
    }
}

TEST(a_writer_has_an_rwlock_of_any_kind_to_itself)
{
    side_by_side(make_rwlock, 5, read_and_write_at_random);
    preference = PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
    side_by_side(make_rwlock, 5, read_and_write_at_random);
    sharing = PTHREAD_PROCESS_SHARED;
    side_by_side(make_rwlock, 5, read_and_write_at_random);
}

SIDE_BY_SIDE(an_rwlock_knows_its_writer, make_rwlock, 2)
{
    if (me == 0) {
        CHECK_OK(pthread_rwlock_trywrlock(&rwlock));
        CHECK_EQ(pthread_rwlock_wrlock(&rwlock), EDEADLK);
        CHECK_EQ(pthread_rwlock_rdlock(&rwlock), EDEADLK);
        reach_step(1);
        await_step(2);
        CHECK_OK(pthread_rwlock_unlock(&rwlock));
        return;
    }
    await_step(1);
    const clockid_t wall = CLOCK_REALTIME, steady = CLOCK_MONOTONIC;
    CHECK_EQ(pthread_rwlock_tryrdlock(&rwlock), EBUSY);
    CHECK_TIMES_OUT(wall, pthread_rwlock_timedrdlock(&rwlock, &until), ETIMEDOUT);
    CHECK_TIMES_OUT(wall, pthread_rwlock_timedwrlock(&rwlock, &until), ETIMEDOUT);
    CHECK_TIMES_OUT(steady, pthread_rwlock_clockrdlock(&rwlock, steady, &until), ETIMEDOUT);
    CHECK_TIMES_OUT(steady, pthread_rwlock_clockwrlock(&rwlock, steady, &until), ETIMEDOUT);
    CHECK_EQ(pthread_rwlock_timedwrlock(&rwlock, BAD_TIME), EINVAL);
    reach_step(2);
}

static void queue_behind_a_writer(int me)
{
    await_step(me > 0);
    if (me == 0) {
        CHECK_OK(pthread_rwlock_rdlock(&rwlock));
        reach_step(1);
        await_step(2);
        linger();
    } else if (me == 1) {
        CHECK_OK(pthread_rwlock_wrlock(&rwlock));
        balance = 1;
    } else {
        for (; pthread_rwlock_tryrdlock(&rwlock) == 0; usleep(100))
            CHECK_OK(pthread_rwlock_unlock(&rwlock));
        CHECK_TIMES_OUT(CLOCK_REALTIME, pthread_rwlock_timedrdlock(&rwlock, &until), ETIMEDOUT);
        reach_step(2);
        CHECK_OK(pthread_rwlock_rdlock(&rwlock));
        CHECK_EQ(balance, 1);
    }
    CHECK_OK(pthread_rwlock_unlock(&rwlock));
}

TEST(an_rwlock_that_prefers_writers_holds_new_readers_back)
{
    preference = PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
    side_by_side(make_rwlock, 3, queue_behind_a_writer);
}

/* ---- The rest. ---- */

static pthread_spinlock_t spin_lock;

static void make_spin_lock(void)
{
    CHECK_OK(pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE));
}

SIDE_BY_SIDE(a_spin_lock_is_held_across_a_wait, make_spin_lock, 3)
{
    CHECK_OK(pthread_spin_lock(&spin_lock));
    CHECK_EQ(pthread_spin_trylock(&spin_lock), EBUSY);
    add_slowly();
    CHECK_OK(pthread_spin_unlock(&spin_lock));
}

static mtx_t c11_mutex;

static void make_c11_mutex(void)
{
    CHECK_EQ(mtx_init(&c11_mutex, mtx_timed | mtx_recursive), thrd_success);
}

SIDE_BY_SIDE(a_c11_mutex_lets_in_only_its_holder, make_c11_mutex, 2)
{
    if (me == 1) {
        await_step(1);
        CHECK_EQ(mtx_trylock(&c11_mutex), thrd_busy);
        CHECK_EQ(mtx_unlock(&c11_mutex), thrd_error);
        CHECK_TIMES_OUT(CLOCK_REALTIME, mtx_timedlock(&c11_mutex, &until), thrd_timedout);
        reach_step(2);
    }
    CHECK_EQ(mtx_lock(&c11_mutex), thrd_success);
    CHECK_EQ(mtx_trylock(&c11_mutex), thrd_success);
    reach_step(me + 1);
    await_step(2);
    add_slowly();
    for (int i = 0; i < 2; i++)
        CHECK_EQ(mtx_unlock(&c11_mutex), thrd_success);
}

/* An atomic, because ThreadSanitizer does not know that these locks keep anybody out. */
static void be_alone(void)
{
    static atomic_int inside;
    CHECK_EQ(++inside, 1);
    usleep(200);
    inside--;
}

SIDE_BY_SIDE(flockfile_lets_in_only_its_holder, NULL, 4)
{
    if (me > 0) {
        await_step(1);
        if (me == 1) {
            CHECK_NE(ftrylockfile(stdin), 0);
            reach_step(2);
        }
    }
    flockfile(stdin);
    CHECK_OK(ftrylockfile(stdin));
    funlockfile(stdin);
    if (me == 0)
        reach_step(1);
    await_step(2);
    be_alone();
    funlockfile(stdin);
}

static char path[64];

static void lock_the_file(int me)
{
    (void)me;
    int fd = open(path, O_RDWR);
    errno = EDOM;
    CHECK_OK(flock(fd, LOCK_EX));
    CHECK_EQ(errno, EDOM);
    be_alone();
    CHECK_OK(flock(fd, LOCK_UN));
    CHECK_ERRNO(flock(-1, LOCK_EX), EBADF);
    close(fd);
}

/* Valgrind 3.19 runs no other thread during this call. */
static void lock_a_range(int me)
{
    (void)me;
    int fd = open(path, O_RDWR);
    CHECK_OK(fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    be_alone();
    CHECK_ERRNO(fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = -1}), EINVAL);
    close(fd);
}

/* A process's own locks do not keep it out, but that of an open file does. */
static void wait_in_lockf(int me)
{
    int fd = open(path, O_RDWR);
    if (me == 0) {
        CHECK_OK(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}));
        reach_step(1);
        await_step(2);
    } else {
        await_step(1);
        CHECK_ERRNO(lockf64(fd, F_TLOCK, 0), EAGAIN);
        reach_step(2);
        CHECK_OK(lockf(fd, F_LOCK, 0));
    }
    be_alone();
    close(fd);
}

TEST(a_lock_on_a_file_is_held_across_a_wait)
{
    int file = memfd_create("locked", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    side_by_side(NULL, 3, lock_the_file);
    if (!under_valgrind())
        side_by_side(NULL, 3, lock_a_range);
    side_by_side(NULL, 2, wait_in_lockf);
    weft__stop_helpers();
    close(file);
}
