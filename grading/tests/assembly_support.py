"""The small course, with a task 2.3 in which the student writes the assembly back end."""

import platform
import shutil

from checkout import TOP
from kit_support import Instructor, write

HERE_CPU = platform.machine()
OTHER_CPU = "aarch64" if HERE_CPU == "x86_64" else "x86_64"
MINE, OTHER = f"context_{HERE_CPU}.S", f"context_{OTHER_CPU}.S"
INSTRUCTIONS = {"x86_64": "mov $1, %eax", "aarch64": "mov w0, #1"}
SOURCE = """#include "assembly.inc"

function label_back_end
    // BEGIN TASK 2.3
    {}
    ret
    // END TASK
end label_back_end
"""
TEST = 'GRADED_TEST(is_assembly, "2.3", 25, "Return 1.") { CHECK_EQ(label_back_end(), 1); }\n'


def course_with_assembly():
    course = Instructor()
    lab = course.path("lab2-label")
    shutil.copy(TOP / "lab2-fiber/given/assembly.inc", lab / "given")
    write(lab, {"given/context.h": ""})
    for cpu, instruction in INSTRUCTIONS.items():
        (lab / f"given/context_{cpu}.S").unlink()
        write(lab, {f"solution/context_{cpu}.S": SOURCE.format(instruction)})
    course.append("lab2-label/README.md", "\n### Task 2.3: In assembly\n")
    course.edit("lab2-label/tests/label_test.c", '"2.2", 60', '"2.2", 35')
    course.append("lab2-label/tests/label_test.c", TEST)
    course.succeed("skeleton", "LAB=2")
    return course


def work_for(course, name):
    """Lab 2, solved but for the assembly files other than this one."""
    stubs = {path.name: path.read_text() for path in course.path("lab2-label/skeleton").iterdir()}
    solved = [each for each in stubs if each == name or not each.endswith(".S")]
    return stubs | {each: course.path(f"lab2-label/solution/{each}").read_text() for each in solved}
