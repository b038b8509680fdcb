"""`make mutants`, `make new-mutant` and `make sweep`."""

import unittest

from checkout import CheckoutTest
from weftgrade.mutation.edits import edits


class Mutants(CheckoutTest):
    def new(self, name, file, old, new, *options):
        text = self.course.path(f"lab1-box/solution/{file}").read_text()
        self.course.path(file).write_text(text.replace(old, new))
        options = ["LAB=1", f"MUTANT={name}", f"EDITED={file}", "WHY=It's $odd.", *options]
        return self.course.make("new-mutant", *options).stdout

    def test_wrong_ones_are_caught_and_right_ones_pass(self):
        said = self.new("minus", "add.c", "left + right", "left - right", "TASK=1.1")
        self.assertIn("1.1: adds fails a check", said)
        patch = self.course.path("lab1-box/mutants/wrong/minus.patch").read_text()
        self.assertTrue(patch.startswith("Task: 1.1\nMistake: It's $odd.\n"))
        self.new("small", "box.c", "sizeof(int)", "value > 0", "TASK=1.2")
        self.new("swapped", "add.c", "left + right", "right + left")
        whole = self.course.path("lab1-box/mutants/right/whole")
        whole.mkdir()
        (whole / "add.c").write_text("int box_add(int a, int b) { return b + a; }\n")
        report = self.course.succeed("mutants")
        self.assertIn("boxes has a memory error", report)
        self.assertIn("\n4 passed, 0 failed", report)
        self.assertIn("minus small swapped whole", self.course.fail("mutants", "MUTANT=minsu"))

    def test_a_mutant_that_proves_nothing_fails(self):
        for new, options, message in (
            ("left * right", ["TASK=1.2"], "it survives: every test of task 1.2"),
            ("left +", ["TASK=1.1"], "it does not compile"),
            ("absent(left)", ["TASK=1.1"], "FAIL"),
            ("left * right", [], "it loses points in task 1.1"),
        ):
            self.assertIn(message, self.new("m", "add.c", "left + right", new, *options))
        self.course.edit("lab1-box/solution/add.c", "left + right", "right + left")
        self.assertIn("no longer applies", self.course.fail("mutants", "MUTANT=wrong"))

    def test_a_sweep_lists_what_survives(self):
        self.course.edit(
            "lab1-box/solution/box.c", "    *box = box_add", "    rand();\n    *box = box_add"
        )
        report = self.course.succeed("sweep", "LAB=1")
        self.assertRegex(report, r"survives +lab1-box/solution/box.c:23:5: task 1.3: drop: rand")
        self.assertIn("7 mutations (caught: 6,", report)
        self.assertIn("1 mutations", self.course.succeed("sweep", "LAB=1", "CHANGE=flip once"))
        self.assertIn("drop flip once", self.course.fail("sweep", "LAB=1", "CHANGE=flop"))


class Edits(unittest.TestCase):
    def test_statements_and_conditions_are_found_but_not_declarations_or_comments(self):
        text = """{
    int a = f(1,
              g(2));
    thing *b = 0; // if (no)
    while (f(")") > 0)
        b->c += h(a,
                  2);
    assert(a);
    return a;
}"""
        spans = [text[e.start : e.end] for e in edits(text) if e.kind in ("drop", "flip")]
        found = [" ".join(span.split()) for span in spans]
        self.assertEqual(found, ['f(")") > 0', "b->c += h(a, 2);"])

    def test_what_each_kind_makes(self):
        for kind, text, expected in (
            ("once", "while (a) b;", ["if (a) b;"]),
            ("once", "do b; while (a);", ["do b; while ((a) && 0);"]),
            ("bound", "a->b < c << 1 // d > e", ["a->b <= c << 1 // d > e"]),
            ("logic", "a && b || c", ["a || b || c", "a && b && c"]),
            ("succeed", "return 0; return f();", ["return 0; { (void)(f()); return 0; }"]),
            ("unlocked", "{\n a_lock(m); block(x); a_unlock(m);\n}", ["{\n ; block(x); ;\n}"]),
        ):
            chosen = [e for e in edits(text) if e.kind == kind]
            made = [text[: e.start] + e.replacement + text[e.end :] for e in chosen]
            self.assertEqual(made, expected)
