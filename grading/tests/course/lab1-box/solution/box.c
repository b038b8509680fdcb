#include <stdlib.h>
#include <weft/box.h>

// BEGIN TASK 1.2
static int *filled(int *box, int value)
{
    if (box)
        *box = value;
    return box;
}
// END TASK

int *box_new(int value)
{
    // BEGIN TASK 1.2
    return filled(malloc(sizeof(int)), value);
    // END TASK
}

void box_double(int *box)
{
    // BEGIN TASK 1.3
    *box = box_add(*box, *box);
    // END TASK
}
