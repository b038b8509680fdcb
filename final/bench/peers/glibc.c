/* glibc's own locks, on a thread. */
#include "../uncontended.h"

static double measure(double (*loop)(void))
{
    return loop();
}

int main(int argc, char **argv)
{
    return run_case(lock_cases, argc, argv);
}
