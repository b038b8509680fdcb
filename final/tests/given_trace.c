/* WEFT_TRACE. system/trace.sh gives such a file to a JSON parser. */
#include "given_support.h"

/* Not setenv, whose copy is never freed. */
static void trace_to(const char *path)
{
    static char setting[64], *only[] = {setting, NULL};
    snprintf(setting, sizeof setting, "WEFT_TRACE=%s", path);
    environ = only;
}

static int trace_to_memory(void)
{
    int fd = memfd_create("trace", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    trace_to(path);
    return fd;
}

TASK(yield_sleep_and_end)
{
    for (intptr_t i = 0; i < (intptr_t)arg; i++)
        weft_yield();
    return boxed(weft_sleep(1));
}

static void run_named(void *name)
{
    joined(SPAWN(yield_sleep_and_end, boxed(1000), .name = name, .stack_size = 65536));
}

static void check_whole(const char *text)
{
    CHECK_MEM_EQ(text, "[\n{", 3);
    CHECK_STR_EQ(text + strlen(text) - 7, "},\n{}]\n");
    CHECK_EQ(occurrences(text, "]"), 1);
}

TEST(a_trace_has_every_turn_of_every_scheduler)
{
    int fd = trace_to_memory();
    CHECK_OK(ftruncate(fd, 1 << 19));
    CHECK_OK(weft_run(2, run_named, "first"));
    CHECK_OK(weft_run(1, run_named, "second"));
    const char *text = text_of(fd);
    check_whole(text);
    CHECK_EQ(occurrences(text, "\"name\":\"first\""), 1002);
    CHECK_EQ(occurrences(text, "\"name\":\"second\""), 1002);
    CHECK_EQ(occurrences(text, "\"then\":\"yield\""), 2000);
    CHECK_EQ(occurrences(text, "\"then\":\"sleep\""), 2);
    CHECK_EQ(occurrences(text, "\"then\":\"end\""), 4);
    CHECK_EQ(occurrences(text, "\"name\":\"worker 0\""), 2);
    CHECK_EQ(occurrences(text, "\"name\":\"worker 1\""), 1);

    int other = trace_to_memory();
    CHECK_OK(weft_run(1, run_named, "third"));
    check_whole(text_of(other));
    close(other);
    close(fd);
}

static void take_name(void *name)
{
    CHECK_OK(weft_set_name(name));
}

TEST(a_trace_escapes_any_name)
{
#define BAD "\\ufffd"
    static char *const names[][2] = {
        {"\"\\\n\1", "\\u0022\\u005c\\u000a\\u0001"},
        {"é€😀", "é€😀"},
        {"cut\xe2\x82", "cut" BAD BAD},
        {"\xff\xc0\x80", BAD BAD BAD},
        {"a\xe0\x80\x80", "a" BAD BAD BAD},
        {"b\xed\xa0\x80", "b" BAD BAD BAD},
        {"c\xf0\x80\x80\x80", "c" BAD BAD BAD BAD},
        {"d\xf4\x90\x80\x80", "d" BAD BAD BAD BAD},
    };
    int fd = trace_to_memory();
    for (size_t i = 0; i < WEFT__LENGTH(names); i++) {
        CHECK_OK(weft_run(1, take_name, names[i][0]));
        char expected[64];
        snprintf(expected, sizeof expected, "\"name\":\"%s\",", names[i][1]);
        CHECK_CONTAINS(text_of(fd), expected);
    }
    close(fd);
}

static void check_one_warning(const char *path, const char *warning)
{
    capture_stderr();
    trace_to(path);
    CHECK_OK(weft_run(2, run_named, "traced"));
    CHECK_STR_EQ(text_of(STDERR_FILENO), warning);
}

TEST(a_trace_that_cannot_be_opened_is_one_warning)
{
    check_one_warning("/", "weft: cannot open the file that WEFT_TRACE names: Is a directory\n");
}

TEST(a_trace_that_cannot_be_written_is_one_warning)
{
    check_one_warning(
        "/dev/full",
        "weft: cannot write the file that WEFT_TRACE names: No space left on device\n");
}

TEST(an_empty_setting_traces_nothing)
{
    check_one_warning("", "");
    CHECK_EQ(count_syscalls(SYS_pwrite64), 0);
}

static void run_in_a_child(void *name)
{
    CHECK_OK(weft_run(1, take_name, name));
}

TEST(a_forked_child_leaves_its_parent_s_trace_alone)
{
    int fd = trace_to_memory();
    CHECK_OK(weft_run(1, take_name, "parent"));
    struct child_result child;
    run_in_child(&child, run_in_a_child, "child");
    CHECK_EQ(child.status, 0);
    CHECK_EQ(occurrences(text_of(fd), "parent"), 1);
    CHECK_EQ(occurrences(text_of(fd), "child"), 0);
    close(fd);
}
