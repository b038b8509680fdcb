#include <weft/box.h>

int box_add(int left, int right)
{
    // BEGIN TASK 1.1
    return left + right;
    // END TASK
}
