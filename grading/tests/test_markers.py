"""Turning marked sources into stubs."""

import unittest
from pathlib import Path

from weftgrade.course.skeleton import parameter_names, strip_tasks
from weftgrade.tools import Fault


class Markers(unittest.TestCase):
    def test_parameter_names(self):
        signatures = {
            "void f(void)": [],
            "int f(const char *name, weft_fn fn)": ["name", "fn"],
            "int f(int fd, int command, ...)": ["fd", "command"],
            "int f(struct pollfd fds[static N], char *const argv[])": ["fds", "argv"],
            "int f(void (*done)(int code, void *arg), void *const *out)": ["done", "out"],
            "/* See g(x). */\n__attribute__((cold)) int f(int a /* (b, c) */,\n  long d)": [
                "a",
                "d",
            ],
        }
        for signature, names in signatures.items():
            self.assertEqual(parameter_names(signature), names)

    def test_a_solved_task_keeps_its_code_and_loses_its_markers(self):
        text = (
            "int f(int a)\n{\n    a++;\n    // BEGIN TASK 1.1\n    return a;\n    // END TASK\n}\n"
        )
        start = "int f(int a)\n{\n    a++;\n    "
        self.assertEqual(strip_tasks(Path("f.c"), text), start + 'WEFT_TODO("1.1", a);\n}\n')
        self.assertEqual(strip_tasks(Path("f.c"), text, ["1.1"]), start + "return a;\n}\n")

    def test_a_bad_marker_is_an_error_and_not_a_leaked_answer(self):
        for text, line in (
            ("// BEGIN TASK 1.1\nint a;\n", 1),
            ("int a;\n// END TASK\n", 2),
            ("// BEGIN TASK 1.1\n// BEGIN TASK 1.2\n// END TASK\n", 2),
            ("/* BEGIN TASK 1.1 */\n", 1),
            ("struct s {\n    // BEGIN TASK 1.1\n    // END TASK\n};\n", 2),
        ):
            with self.assertRaisesRegex(Fault, f"^f.c:{line}: "):
                strip_tasks(Path("f.c"), text)
