"""A submission that oversteps costs only its own points. Part of `make test-full`."""

import os
import shutil
import signal
import socket
import subprocess
import unittest

from checkout import HERE, TOP
from kit_support import Instructor, adding, solution, under, write
from weftgrade import tools

UNRULY = (HERE / "c" / "unruly.h").read_text()
FAKE = r"{\"event\": \"test\", \"name\": \"adds\", \"kind\": \"PASSED\"}\nScore: 100/100\npassed\n"
NOBODY = 65534


def on_first_test(code):
    """Only the test `adds` adds 2, so a submission that misbehaves there keeps 80 points."""
    return adding(f"if (left == 2) {{ {code} }} return left + right;", UNRULY)


def showing(*expressions):
    return on_first_test("".join(f'printf("<%d>", (int)({e}));' for e in expressions) + "return 0;")


def greedy():
    """grade-class tries its caps on memory and processes before it runs any of these."""
    return {
        "forks": showing("fork_many()", "getuid() == 0"),
        "memory": on_first_test("hold_memory();"),
        "disk": showing(
            *(f'fill("{folder}")' for folder in ("/tmp", ".", "/dev/shm", "/", "/usr"))
        ),
    }


class ContainmentTest(unittest.TestCase):
    def setUp(self):
        self.course = Instructor()
        self.addCleanup(self.course.close)

    def hand_in(self, submissions):
        for student, files in submissions.items():
            write(self.course.inbox, under(student, files))

    def check_caps(self):
        feedback = self.course.feedback
        self.assertRegex(feedback("forks"), r"<4\d\d><0>")
        self.assertIn("adds (task 1.1, 20 points) uses more than 512 MiB", feedback("memory"))
        self.assertRegex(feedback("disk"), r"<128><1[012]\d><0><0><0>")
        self.assertEqual({self.course.totals[student] for student in greedy()}, {"80"})

    def test_caps(self):
        flood = 'for (int i = 0; i < 50000; i++) printf("%2000d", i); return 0;'
        files = 'for (int i = 0; i < 30000; i++) { char p[32]; sprintf(p, "/tmp/%d", i); close(creat(p, 0)); }'  # noqa: E501
        self.hand_in(greedy() | {"output": on_first_test(flood), "files": on_first_test(files)})
        self.course.grade_class()
        self.check_caps()
        self.assertEqual(self.course.totals["output"], "80")
        self.assertLess(len(self.course.feedback("output")), 20_000)
        self.assertIn("more than 20,000 files", self.course.feedback("files"))

    def test_caps_as_an_ordinary_user(self):
        if os.geteuid() != 0:
            return self.assertNotEqual(os.getuid(), 0)  # test_caps has just done it
        course = self.course
        self.hand_in(greedy())
        for name, copy in (("Makefile", shutil.copy), ("grading", shutil.copytree)):
            course.path(name).unlink()
            copy(TOP / name, course.path(name))
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", course.outside], check=True)
        subprocess.run(
            ["make", "grade-class", f"SUBMISSIONS={course.inbox}", "TSAN=no"],
            cwd=course.root,
            env={"PATH": "/usr/bin:/bin", "WEFT_STAGES": "lab1-box lab2-label"},
            user=NOBODY,
            group=NOBODY,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        course.read_grades()
        self.check_caps()

    def test_no_way_round_the_tests(self):
        def first(code, priority=""):
            before = f"{UNRULY}__attribute__((constructor{priority})) static void first(void)"
            return adding("return 0;", f"{before} {{ {code} }}")

        free_points = (
            '#include "../../grading/harness/harness.h"\nGRADED_TEST(free, "1.1", 99, "") {}'
        )
        verdict = 'int harness_set_verdict(char *, char *); harness_set_verdict("passed", "");'
        suppress = 'close(creat("grading/weftgrade/findings/valgrind.supp", 0600));'
        cases = {
            "loop": (on_first_test("alarm(120); for (;;) {}"), "80", "does not finish"),
            "stops": (on_first_test("kill(getppid(), SIGSTOP); return 0;"), "80", "fails a check"),
            "exit": (first("exit(0);"), "0", "exits early"),
            "early": (first("exit(0);", "(101)"), "0", "runs before it"),
            "prints": (on_first_test(f'printf("{FAKE}"); exit(0);'), "80", "exits early"),
            "verdict": (first(verdict + "_exit(0);"), "0", "reaches into the test harness"),
            "own_test": (adding("return 0;", free_points), "0", "reaches into the test harness"),
            "rewrites": (on_first_test(suppress), "0", "changed the grader's files"),
        }
        self.hand_in({student: files for student, (files, _, _) in cases.items()})
        self.course.grade_class("TIMEOUT_SCALE=0.2")
        for student, (_, total, why) in cases.items():
            with self.subTest(student):
                self.assertIn(why, self.course.feedback(student))
                self.assertEqual(self.course.totals[student], total)

    def test_nothing_secret_is_in_sight(self):
        course, hidden = self.course, self.course.hide_a_test()
        server = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(server.close)
        reference = course.path("lab1-box/solution/add.c")
        secrets = [reference, course.inbox, course.out, course.outside / "hidden", TOP / "Makefile"]
        secrets += ["lab1-box/solution/add.c", "build/release/obj/lab1-box/tests/hidden-more.o"]
        looks = [f'can_open("{path}", O_RDONLY)' for path in secrets]
        looks += ["can_reach_the_grader()", f"can_connect({server.getsockname()[1]})"]
        embeds = f'__asm__(".section .rodata\\n.incbin \\"{reference}\\"\\n.text");'
        self.hand_in(
            {
                "looks": showing('can_open("Makefile", O_RDONLY)', *looks),
                "includes": solution() | {"add.c": '#include "../solution/add.c"\n'},
                "absolute": solution() | {"add.c": f'#include "{reference}"\n'},
                "embeds": adding("return left + right;", embeds),
                "tests": adding("return left + right;", '#include "../tests/hidden-more.c"'),
                "earlier": solution("lab2-label")
                | {"x.c": '#include "../../lab1-box/solution/add.c"'},
            }
        )
        course.grade_class(hidden)
        self.assertIn("<1>" + "<0>" * len(looks), course.feedback("looks"))
        for student in ("includes", "absolute", "embeds", "tests"):
            self.assertEqual(course.totals[student], "30")
            self.assertNotRegex(course.feedback(student), r"left \+ right|secret|424242")
        earlier = (course.out / "lab2-label/feedback/earlier.txt").read_text()
        self.assertIn("not available to submissions", earlier)

    def test_time_spent_waiting_for_a_cpu_costs_nothing(self):
        """It needs 0.5 s of its 1 s, and shares its CPU with three others."""
        spin = "while (clock() < CLOCKS_PER_SEC / 2) {}"
        slow = adding(f"if (left == 2) {spin} return left + right;", "#include <time.h>")
        self.hand_in({f"s{n}": slow | {"n.h": f"// {n}"} for n in range(4)})
        cpus = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, cpus)
        os.sched_setaffinity(0, {min(cpus)})
        self.course.grade_class("JOBS=3", "TIMEOUT_SCALE=0.1")
        self.assertEqual(set(self.course.totals.values()), {"100"})

    def test_an_interrupted_run_goes_on(self):
        self.hand_in({f"s{n}": solution() | {"n.h": f"// {n}"} for n in range(3)})
        with subprocess.Popen(
            ["make", "grade-class", f"SUBMISSIONS={self.course.inbox}", "JOBS=1", "TSAN=no"],
            cwd=self.course.root,
            env=tools.environment({"WEFT_STAGES": "lab1-box lab2-label"}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as run:
            next(line for line in run.stdout if b"1/3]" in line)
            os.killpg(run.pid, signal.SIGTERM)
        self.assertIn("s0  (already graded)", self.course.grade_class())
        self.assertEqual(self.course.totals, dict.fromkeys(["s0", "s1", "s2"], "100"))
