#include "harness.h"

#include <weft/label.h>

GRADED_TEST(has_a_back_end, "2.1", 40, "Return 2.")
{
    CHECK_GT(label_back_end(), 0);
    CHECK_STR_EQ(box_defaults(), "lab 2");
}

GRADED_TEST(counts_on, "2.2", 60, "Add one.")
{
    CHECK_EQ(label_next(1), 2);
}
