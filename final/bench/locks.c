/* The hooked locks, in a task. */
#include "on_weft.h"
#include "uncontended.h"

static double (*chosen)(void);

static void run_chosen(void *unused)
{
    (void)unused;
    figure = chosen();
}

static double measure(double (*loop)(void))
{
    chosen = loop;
    return run_task(run_chosen, 1, 1);
}

int main(int argc, char **argv)
{
    return run_case(lock_cases, argc, argv);
}
