/* A shared library that uses Weft, for a program that does not. */
#include "handover.h"
#include "waits.h"

int library_wait(int fd);

int plugin_main(void)
{
    int result = hand_over(by_read);
    return result ? result : hand_over(library_wait);
}
