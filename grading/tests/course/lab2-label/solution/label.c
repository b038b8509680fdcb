#include <weft/label.h>

int label_next(int number)
{
    // BEGIN TASK 2.2
    return box_add(number, 1);
    // END TASK
}
