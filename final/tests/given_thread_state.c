/* What belongs to a thread belongs to a task. system/thread_state.sh has C++ and real libraries. */
#include <dlfcn.h>
#include <limits.h>
#include <locale.h>
#include <netdb.h>
#include <threads.h>
#include <unwind.h>

#include "given_sides.h"

/* ---- Keys ---- */

static pthread_key_t key;
static atomic_int destroyed;

static void destroy(void *value)
{
    CHECK_NULL(pthread_getspecific(key));
    usleep(100);
    free(value);
    destroyed++;
}

static void check_both_destroyed(void)
{
    CHECK_EQ(atomic_exchange(&destroyed, 0), 2);
}

SIDES(use_key)
{
    void *own = malloc(1);
    CHECK_NULL(pthread_getspecific(key));
    CHECK_OK(pthread_setspecific(key, own));
    pass_turn();
    CHECK_PTR_EQ(pthread_getspecific(key), own);
}

TEST(a_pthread_key_has_a_value_for_each_task)
{
    CHECK_OK(pthread_key_create(&key, destroy));
    CHECK_OK(pthread_setspecific(key, &key));
    run_sides(use_key, check_both_destroyed);
    CHECK_PTR_EQ(pthread_getspecific(key), &key);
}

SIDES(use_tss)
{
    void *own = malloc(1);
    CHECK_EQ(tss_set(key, own), thrd_success);
    pass_turn();
    CHECK_PTR_EQ(tss_get(key), own);
    CHECK_EQ(tss_set(PTHREAD_KEYS_MAX, own), thrd_error);
}

TEST(so_has_a_c11_key)
{
    CHECK_EQ(tss_create(&key, destroy), thrd_success);
    run_sides(use_tss, check_both_destroyed);
    tss_delete(key);
}

static void set_again(void *value)
{
    destroyed++;
    CHECK_OK(pthread_setspecific(key, value));
}

SIDES(set_number)
{
    CHECK_OK(pthread_setspecific(key, boxed(1)));
    CHECK_PTR_EQ(pthread_getspecific(key), boxed(1));
}

static void check_rounds(void)
{
    CHECK_EQ(atomic_exchange(&destroyed, 0), 2 * PTHREAD_DESTRUCTOR_ITERATIONS);
}

TEST(a_destructor_that_sets_its_key_is_called_again_but_not_for_ever)
{
    if (under_tsan())
        test_skip("TSan has finished with a thread by the last round");
    CHECK_OK(pthread_key_create(&key, set_again));
    run_sides(set_number, check_rounds);
}

TEST_SIDES(a_deleted_key_s_value_is_neither_destroyed_nor_found_again)
{
    pthread_key_t first, second;
    CHECK_OK(pthread_key_create(&first, free));
    CHECK_OK(pthread_setspecific(first, &first));
    CHECK_OK(pthread_key_delete(first));
    CHECK_EQ(pthread_setspecific(first, &first), EINVAL);
    CHECK_OK(pthread_key_create(&second, free));
    CHECK_NULL(pthread_getspecific(second));
    CHECK_OK(pthread_key_delete(second));
}

TEST_ON(1, setting_a_key_reports_a_lack_of_memory)
{
    CHECK_OK(pthread_key_create(&key, NULL));
    fault_alloc(1);
    CHECK_EQ(pthread_setspecific(key, &key), ENOMEM);
    CHECK_NULL(pthread_getspecific(key));
}

/* A library that keeps a cache for each thread, and has a key only to get it freed. */
static __thread struct {
    char *bytes;
    bool is_gone;
} cache;
static atomic_int caches;
static enum {
    ITS_ADDRESS,
    ITS_POINTER,
    A_NUMBER,
    A_STATIC,
    WAYS
} way;

static void free_cache(void *unused)
{
    (void)unused;
    free(cache.bytes);
    cache.bytes = NULL;
    cache.is_gone = true;
    caches--;
}

TASK(use_cache)
{
    CHECK(!cache.is_gone);
    if (!cache.bytes) {
        cache.bytes = malloc(1);
        caches++;
        void *values[WAYS] = {&cache, cache.bytes, boxed(1), &key};
        CHECK_OK(pthread_setspecific(key, values[way]));
    }
    return NULL;
}

static void use_cache_in_turn(void *unused)
{
    (void)unused;
    for (int i = 0; i < 3; i++) {
        joined(SPAWN(use_cache, NULL, .pinned = true, .worker = 1));
        CHECK_EQ(caches, 1);
    }
}

TEST(a_key_that_stands_for_thread_variables_is_destroyed_with_the_thread)
{
    for (way = 0; way < WAYS; way++) {
        test_note("way %d", way);
        CHECK_OK(pthread_key_create(&key, free_cache));
        CHECK_OK(weft_run(2, use_cache_in_turn, NULL));
        CHECK_EQ(caches, 0);
        CHECK_OK(pthread_key_delete(key));
    }
}

static __thread void *volatile latest;

TASK(set_and_remember)
{
    latest = malloc(1);
    return boxed(pthread_setspecific(key, latest));
}

static void remember_in_turn(void *unused)
{
    (void)unused;
    for (int i = 0; i < 5; i++) {
        CHECK_OK(joined(SPAWN(set_and_remember, NULL, .pinned = true, .worker = 1)));
        CHECK_EQ(destroyed, i);
    }
}

TEST(a_thread_takes_over_one_value_of_a_key_at_most)
{
    CHECK_OK(pthread_key_create(&key, destroy));
    CHECK_OK(weft_run(2, remember_in_turn, NULL));
    CHECK_EQ(destroyed, 5);
}

SIDES(fork_with_value)
{
    CHECK_OK(pthread_setspecific(key, boxed(side + 5)));
    pid_t child = fork();
    if (child == 0)
        end_child(pthread_getspecific(key) == boxed(side + 5) && !pthread_setspecific(key, NULL));
    CHECK_EQ(status_of(child), 0);
}

TEST(a_forked_child_keeps_the_task_s_values)
{
    CHECK_OK(pthread_key_create(&key, NULL));
    run_sides(fork_with_value, NULL);
}

/* ---- The locale, h_errno and dlerror ---- */

static locale_t locales[2];

SIDES(use_locale)
{
    CHECK_PTR_EQ(uselocale(NULL), LC_GLOBAL_LOCALE);
    CHECK_PTR_EQ(uselocale(locales[side]), LC_GLOBAL_LOCALE);
    pass_turn();
    CHECK_PTR_EQ(uselocale(NULL), locales[side]);
    if (side == 0)
        uselocale(LC_GLOBAL_LOCALE);
    pass_turn();
    CHECK_PTR_EQ(uselocale(NULL), side == 0 ? LC_GLOBAL_LOCALE : locales[side]);
}

static void check_global_locale(void)
{
    CHECK_PTR_EQ(uselocale(NULL), LC_GLOBAL_LOCALE);
}

TEST(each_task_has_its_own_locale)
{
    locales[0] = newlocale(LC_ALL_MASK, "C", NULL);
    locales[1] = duplocale(LC_GLOBAL_LOCALE);
    run_sides(use_locale, check_global_locale);
    freelocale(locales[1]);
}

TEST_SIDES(each_task_has_its_own_h_errno)
{
    CHECK_EQ(h_errno, 0);
    h_errno = TRY_AGAIN + side;
    errno = EDOM + side;
    pass_turn();
    CHECK_EQ(h_errno, TRY_AGAIN + side);
    CHECK_EQ(errno, EDOM + side);
}

static void use_dlerror(int side)
{
    const char *name = side ? "/no/second.so" : "no_first_function";
    CHECK_NULL(dlerror());
    CHECK_NULL(side ? dlopen(name, RTLD_NOW) : dlsym(RTLD_DEFAULT, name));
    pass_turn();
    const char *message = dlerror();
    pass_turn();
    CHECK_CONTAINS(message, name);
    CHECK_NULL(dlerror());

    CHECK_NULL(dlmopen(LM_ID_BASE, "/no/third.so", RTLD_NOW));
    pass_turn();
    CHECK_OK(dlclose(dlopen(NULL, RTLD_NOW)));
    CHECK_NULL(dlerror());
    CHECK_NULL(dlsym(RTLD_DEFAULT, "not_for_the_next_task"));
}

TEST(each_task_has_its_own_dlerror)
{
    run_sides(use_dlerror, NULL);
    CHECK_NULL(dlerror());
}

/* ---- Exceptions. This program stands in for a C++ runtime that is linked in and hidden. ---- */

typedef struct eh_globals {
    void *caught;
    unsigned uncaught;
} eh_globals;

__attribute__((used, noinline)) static eh_globals *__cxa_get_globals(void)
{
    static __thread eh_globals globals;
    return &globals;
}

static _Unwind_Reason_Code stop_unwinding(struct _Unwind_Context *context, void *arg)
{
    (void)context;
    (void)arg;
    return _URC_END_OF_STACK;
}

static void begin_catch(void *exception)
{
    CHECK_NULL(__cxa_get_globals()->caught);
    _Unwind_Backtrace(stop_unwinding, NULL);
    __cxa_get_globals()->caught = exception;
}

SIDES(wait_in_catch)
{
    begin_catch(boxed(side + 1));
    pass_turn();
    pass_turn();
    CHECK_PTR_EQ(__cxa_get_globals()->caught, boxed(side + 1));
    __cxa_get_globals()->caught = NULL;
    pass_turn();
    CHECK_NULL(__cxa_get_globals()->caught);
}

TEST(each_task_has_its_own_exceptions_and_so_has_the_caller_of_weft_run)
{
    begin_catch(&key);
    run_sides(wait_in_catch, NULL);
    CHECK_PTR_EQ(__cxa_get_globals()->caught, &key);
}
