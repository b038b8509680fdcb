#include <weft/label.h>

int label_back_end(void)
{
    // BEGIN TASK 2.1
    return 2;
    // END TASK
}
