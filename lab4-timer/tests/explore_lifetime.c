// Task 4.5: strong and weak references to one lifetime come and go on several threads.
#include "explore.h"
#include "handle.h"
#include "timer_internal.h"

#include <stdlib.h>

struct fixture {
    weft_lifetime *lifetime;
    handle references[2], weak_references[2];
    // Plain, because on_end comes after all that the holders did.
    int written[16], ends;
};

static void on_end(void *fixture)
{
    struct fixture *f = fixture;
    for (size_t i = 0; i < WEFT__LENGTH(f->written); i++)
        f->written[i] = 0;
    f->ends++;
}

static void write_and_release(struct fixture *f, long serial)
{
    if (f->ends > 0)
        FAIL("on_end has been called, though this thread holds a reference");
    f->written[serial]++;
    weft_lifetime_release(f->lifetime);
}

static long release(void *fixture, long serial)
{
    struct fixture *f = fixture;
    if (give_up(&f->references[0]) || give_up(&f->references[1]))
        write_and_release(f, serial);
    return 0;
}

static long unwatch(void *fixture, long serial)
{
    struct fixture *f = fixture;
    (void)serial;
    if (give_up(&f->weak_references[0]) || give_up(&f->weak_references[1]))
        weft__lifetime_unwatch(f->lifetime);
    return 0;
}

static long retain_and_release(void *fixture, long serial)
{
    struct fixture *f = fixture;
    if (begin_use(&f->references[1])) {
        weft_lifetime_retain(f->lifetime);
        end_use(&f->references[1]);
        write_and_release(f, serial);
    }
    return 0;
}

static void borrow_by_weak_reference(struct fixture *f, long serial)
{
    if (weft__lifetime_try_retain(f->lifetime))
        write_and_release(f, serial);
    else if (!is_given_up(&f->references[0]) || !is_given_up(&f->references[1]))
        FAIL("weft__lifetime_try_retain has failed, though the object still has a reference");
}

static long borrow(void *fixture, long serial)
{
    struct fixture *f = fixture;
    if (begin_use(&f->weak_references[1])) {
        borrow_by_weak_reference(f, serial);
        end_use(&f->weak_references[1]);
    }
    return 0;
}

static long watch_and_borrow(void *fixture, long serial)
{
    struct fixture *f = fixture;
    if (begin_use(&f->references[1])) {
        weft__lifetime_watch(f->lifetime);
        end_use(&f->references[1]);
        borrow_by_weak_reference(f, serial);
        weft__lifetime_unwatch(f->lifetime);
    }
    return 0;
}

// One or two references, and up to two weak ones.
static void *create(unsigned variant)
{
    struct fixture *f = calloc(1, sizeof *f);
    CHECK_NOT_NULL(f);
    CHECK_OK(weft_lifetime_create(&f->lifetime, on_end, f));
    if (variant % 2)
        weft_lifetime_retain(f->lifetime);
    else
        f->references[0] = GIVEN_UP;
    for (unsigned i = 0; i < 2; i++) {
        if (i >= variant % 3)
            weft__lifetime_watch(f->lifetime);
        else
            f->weak_references[i] = GIVEN_UP;
    }
    return f;
}

static long destroy(void *fixture)
{
    struct fixture *f = fixture;
    for (int i = 0; i < 2; i++) {
        release(f, 0);
        unwatch(f, 0);
    }
    CHECK_EQ(f->ends, 1);
    free(f);
    return 0;
}

GRADED_EXPLORED_TEST(
    counts_change_in_one_step, "4.5", 2,
    "\"If it is not 0, add 1\" is one atomic step, and so is \"take 1, is it 0?\". "
    "After that another thread may free the struct. Does on_end see what every "
    "holder wrote?",
    .schedules = 150)
{
    static const struct explore_object lifetime = {
        create, destroy, .is_ready_as_created = true,
        .calls = {EXPLORE_CALL(release), EXPLORE_CALL(release), EXPLORE_CALL(unwatch),
                  EXPLORE_CALL(retain_and_release), EXPLORE_CALL(borrow),
                  EXPLORE_CALL(watch_and_borrow)}};
    explore_calls(&lifetime);
}
