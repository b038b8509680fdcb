#include "harness.h"

#include <stdlib.h>
#include <weft/box.h>

GRADED_TEST(adds, "1.1", 20, "Use the plus sign.")
{
    CHECK_EQ(box_add(2, 3), 5);
}

GRADED_TEST(boxes, "1.2", 30, "Allocate an int.")
{
    int *box = box_new(7);
    CHECK_EQ(*box, 7);
    free(box);
}

GRADED_TEST(doubles, "1.3", 50, "Add it to itself.")
{
    int box = 4;
    box_double(&box);
    CHECK_EQ(box, 8);
}

TEST(links_its_own_defaults)
{
    CHECK_STR_EQ(box_defaults(), "lab 1");
}
