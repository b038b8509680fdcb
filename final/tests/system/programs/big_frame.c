/* A frame that is larger than its task's stack and guard together, and of which little is used. */
#include <stdio.h>

#include <weft/weft.h>

static void format_line(void *unused)
{
    char line[250 * 1024];
    snprintf(line, sizeof line, "%p", unused);
    puts(line);
}

static void wait_a_little(void *unused)
{
    (void)unused;
    weft_sleep(WEFT_MILLISECOND);
}

/* There are stacks on both sides of the one that overflows. */
static void start(void *unused)
{
    for (int i = 0; i < 7; i++)
        weft_go(i == 3 ? format_line : wait_a_little, unused);
}

int main(void)
{
    return weft_run(1, start, NULL) != 0;
}
