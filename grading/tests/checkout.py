"""A throwaway checkout: the real Makefile and grading/, round the tiny stages in course/."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from weftgrade import tools

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent


class Checkout:
    # The first checkout's objects and skeletons, which save the later ones from making them.
    template = None

    def __init__(self, source=None):
        self.scratch = tempfile.TemporaryDirectory(prefix="weft grader's 100%p ")
        self.root = Path(self.scratch.name) / "my course"
        shutil.copytree(source or self.warm(), self.root, symlinks=True)

    @classmethod
    def warm(cls):
        if not cls.template:
            cls.template = Checkout(HERE / "course")
            unittest.addModuleCleanup(cls.forget_template)
            for name in ("Makefile", "grading", ".clang-format"):
                cls.template.path(name).symlink_to(TOP / name)
            cls.template.succeed("skeleton", "grade")
        return cls.template.root

    @classmethod
    def forget_template(cls):
        cls.template.close()
        cls.template = None

    def close(self):
        self.scratch.cleanup()

    def path(self, name):
        return self.root / name

    def start(self, *arguments, stdin=subprocess.DEVNULL, **environment):
        return subprocess.Popen(
            ["make", *arguments],
            cwd=self.root,
            env=tools.environment(
                {"WEFT_STAGES": "lab1-box lab2-label", "TSAN": "no", **environment}
            ),
            stdin=stdin,
            start_new_session="watch" in arguments,  # so that all of it can be stopped
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def make(self, *arguments, **environment):
        with self.start(*arguments, **environment) as process:
            said = process.communicate()[0]
        return subprocess.CompletedProcess(arguments, process.returncode, said)

    def succeed(self, *arguments, **environment):
        done = self.make(*arguments, **environment)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def fail(self, *arguments, **environment):
        done = self.make(*arguments, **environment)
        assert done.returncode != 0, done.stdout
        return done.stdout

    def grade(self, *options):
        """Returns the report, and leaves results.json in self.score and self.tests."""
        report = self.succeed("grade", *options)
        results = json.loads(self.path("build/grade/results.json").read_text())
        self.score = results["score"]
        self.tests = {test["name"].split()[-1]: test for test in results["tests"]}
        return report

    def quick_grade(self, *options):
        return self.grade("VALGRIND=no", *options)

    def solve(self, *stages):
        for stage in stages:
            for path in self.path(f"{stage}/solution").iterdir():
                shutil.copy(path, self.path(f"{stage}/skeleton"))

    def edit(self, name, old, new):
        text = self.path(name).read_text()
        assert old in text, text
        self.path(name).write_text(text.replace(old, new))

    def append(self, name, text):
        with open(self.path(name), "a") as file:
            file.write(text)

    def add_tests(self, name):
        shutil.copy(HERE / "c" / name, self.path("lab1-box/tests"))

    def script(self, name, body):
        path = self.path("bin") / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return f"bin/{name}"

    def path_with_only(self, *programs):
        """A PATH on which there are these programs, and those from script()."""
        self.path("bin").mkdir(exist_ok=True)
        for program in programs:
            os.symlink(shutil.which(program), self.path("bin") / program)
        return str(self.path("bin"))


class CheckoutTest(unittest.TestCase):
    def setUp(self):
        self.course = Checkout()
        self.addCleanup(self.course.close)
