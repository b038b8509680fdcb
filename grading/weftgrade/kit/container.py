"""The autograder, as it runs in Gradescope's container: as root, in /autograder/source."""

import json
import os
import sys
import time
from pathlib import Path

from .. import tools
from ..reports.results_json import entry
from ..tools import Fault
from .files import files_in, replace_file
from .intake import take_in
from .jails import PATH, Account
from .lab import Lab, Recipe, prepare
from .marking import Marks, code_of, mark, require_full_marks, results_of
from .other_cpu import why_not_here

# Gradescope's default limit is 600 s, and a run that reaches it scores nothing.
DEFAULT_SECONDS = 540
TOP = Path("..")
RESULTS = TOP / "results" / "results.json"
UNFINISHED = "Grading did not finish. The tests that were not run have earned nothing."
NO_GRADE = "The 0 is not a grade: no test was run. Please tell your instructor."


class Autograder:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.about = json.loads(Path("autograder.json").read_text())
        self.notes: list[str] = []

    def prepare(self) -> tuple[Account, Lab]:
        jail = Account()
        # The metadata has the results of earlier submissions, hidden tests included.
        for path in (Path(), RESULTS.parent, TOP / "submission_metadata.json"):
            if path.exists():
                path.chmod(path.stat().st_mode & 0o700)
        course, hidden = files_in(Path("course")), files_in(Path("hidden"))
        about = self.about
        recipe = Recipe(
            about["stages"], course, hidden, about["timeout_scale"], about["tsan"], False
        )
        versions = [tools.output_of([t, "--version"], {"PATH": PATH}) for t in ("cc", "valgrind")]
        return jail, prepare(jail, recipe, versions, Path("cache"))

    def write(self, tests: list[dict[str, object]], score: int, *remarks: str) -> None:
        document = {
            "score": score,
            "execution_time": round(time.monotonic() - self.started),
            "output": "\n".join(filter(None, [*self.notes, *remarks])),
            "output_format": "text",
            "stdout_visibility": "hidden",
            "tests": tests,
        }
        replace_file(RESULTS, json.dumps(document, indent=1).encode())

    def publish(self, lab: Lab, marks: Marks, remark: str) -> None:
        results = list(results_of(lab, marks, self.about["points"]))
        tests = [
            entry(lab.recipe.stage, shown)
            | ({} if shown is result else {"visibility": "after_published"})
            for result, shown in results
        ]
        score = sum(result.score for result, _ in results)
        self.write(tests, score, remark, *marks.notes, marks.stopped, marks.compiler)

    def grade(self) -> None:
        jail, lab = self.prepare()
        stage = lab.recipe.stage
        submission = take_in(TOP / "submission", {stage: lab.recipe.skeleton}, stage)
        self.notes = [f"{stage.name} of Weft {self.about['version']}", *submission.notes]
        self.notes += submission.lab_notes.get(stage, [])
        if stage not in submission.labs:
            self.publish(
                lab, Marks(), f"Your {submission.problem or submission.lab_problems[stage]}"
            )
            return
        if stage in submission.outdated:  # Gradescope's format has no result without a score
            self.write([], 0, f"Your {submission.outdated[stage]}", NO_GRADE)
            return
        if why := why_not_here(lab.recipe.record, submission.labs[stage]):
            self.write([], 0, f"Your submission is not graded. {why}", NO_GRADE)
            return

        latest = Marks()

        def save(marks: Marks) -> None:
            nonlocal latest
            latest = marks
            self.publish(lab, marks, UNFINISHED)

        save(latest)
        deadline = self.started + float(os.environ.get("WEFT_SECONDS") or DEFAULT_SECONDS)
        try:
            marks = mark(jail, lab, code_of(submission.labs[stage]), deadline, save)
            self.publish(lab, marks, UNFINISHED if marks.stopped else "")
        except Fault as fault:
            self.publish(lab, latest, f"{UNFINISHED}\n{fault}")


def main(step: str) -> int:
    autograder = Autograder()
    try:
        if step == "prepare":
            require_full_marks(*autograder.prepare(), files_in(Path("reference")), Path("cache"))
        else:
            autograder.grade()
    except Fault as fault:
        print(fault, file=sys.stderr)
        if step == "prepare":
            return 1
        autograder.write([], 0, "The autograder is not working. Please tell your instructor.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
