"""ThreadSanitizer as a part of grading."""

from checkout import CheckoutTest

RACE = """
#include <pthread.h>
static void *double_it(void *box) { box_double(box); return NULL; }
GRADED_TEST(races, "1.3", 7, "Take a lock.")
{
    int box = 0;
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, double_it, &box));
    box_double(&box);
    CHECK_OK(pthread_join(thread, NULL));
}
"""
EXPLORED_RACE = """#include "explore.h"
#include <weft/box.h>
static int box;
static void double_it(void) { box_double(&box); }
GRADED_EXPLORED_TEST(races_surely, "1.3", 5, "Lock it.") { EXPLORE_TOGETHER(double_it, double_it); }
"""


class Races(CheckoutTest):
    def setUp(self):
        super().setUp()
        self.course.append("lab1-box/tests/box_test.c", RACE)

    def test_a_race_costs_the_test_and_is_put_in_a_sentence(self):
        report = self.course.grade("LAB=1", "FROM=solution", "TSAN=yes")
        if "ThreadSanitizer was left out" in report:
            self.skipTest("ThreadSanitizer cannot start here")
        self.assertEqual(self.course.score, 100)
        output = self.course.tests["races"]["output"]
        self.assertRegex(output, r"has a data race\n.*\none \w+ it at lab1-box/solution/box.c:23")
        log = output.partition("full log: ")[2].split()[0]
        self.assertIn("WARNING: ThreadSanitizer", self.course.path(log).read_text())

    def test_a_race_that_the_explorer_has_found_is_not_left_to_luck_as_well(self):
        self.course.path("lab1-box/tests/explore_race.c").write_text(EXPLORED_RACE)
        self.course.grade("LAB=1", "FROM=solution", "TSAN=yes", "VALGRIND=no")
        self.assertIn("has a data race", self.course.tests["races_surely"]["output"])
        self.assertEqual(self.course.score, 107)

    def test_where_it_cannot_start_it_takes_no_points(self):
        tool = self.course.script("old", 'case "$*" in *=thread*) exit 1 ;; esac; exec cc "$@"')
        report = self.course.grade("LAB=1", "FROM=solution", "TSAN=yes", f"CC={tool}")
        self.assertIn("ThreadSanitizer was left out", report)
        self.assertEqual(self.course.score, 107)
