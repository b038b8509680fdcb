"""A lab's results for a class, as OUT/STAGE/results.json keeps them.

Every later release must open these files: give a new field a default, and never rename one.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..course import Stage
from ..tools import Fault
from .files import from_document, replace_file, to_document
from .roster import Student

FORMAT = 1


@dataclass(frozen=True)
class Test:
    name: str
    task: str
    points: int
    is_hidden: bool


@dataclass(frozen=True)
class Failure:
    test: str
    summary: str
    explanation: str
    is_memory: bool
    feedback: str  # what the student may see


@dataclass
class Entry:
    """One submission."""

    source: str
    score: int | None = None  # None if it could not be graded
    problem: str = ""
    notes: list[str] = field(default_factory=list)
    claimed_id: str = ""
    handout: str = ""
    failures: list[Failure] = field(default_factory=list)
    compiler: str = ""
    coverage: dict[str, list[int]] = field(default_factory=dict)
    answers: str = ""
    is_reference: bool = False


@dataclass
class Row:
    student: Student
    entries: list[Entry] = field(default_factory=list)

    @property
    def counted(self) -> Entry | None:
        """Which of two different submissions counts is for the instructor to say."""
        graded = [entry for entry in self.entries if entry.score is not None]
        return graded[0] if len({entry.score for entry in graded}) == 1 else None

    @property
    def score(self) -> int | None:
        return self.counted.score if self.counted else None

    @property
    def remarks(self) -> list[str]:
        remarks = [entry.problem for entry in self.entries if entry.problem]
        if not self.entries:
            remarks.append("missing: nothing was handed in.")
        if len(self.entries) > 1:
            scores = ["not graded" if each.score is None else each.score for each in self.entries]
            listed = ", ".join(
                f"{each.source} ({score})" for each, score in zip(self.entries, scores)
            )
            remarks.append(f"duplicate: {listed}. Keep the one that counts, and grade again.")
        if any(entry.is_reference for entry in self.entries):
            remarks.append("same as the reference, apart from comments and spacing.")
        return remarks + [note for entry in self.entries for note in entry.notes]


@dataclass
class LabResults:
    stage: str
    course_version: str
    task_titles: dict[str, str]
    tests: list[Test]
    rows: list[Row]
    questions: str = ""  # ANSWERS.md as it was handed out

    @property
    def out_of(self) -> int:
        return sum(test.points for test in self.tests)

    def save(self, out: Path) -> None:
        replace_file(out / self.stage / "results.json", to_document(FORMAT, asdict(self)))


def _load(path: Path) -> LabResults:
    fields = from_document(path.read_bytes(), FORMAT, str(path))
    try:
        for row in fields["rows"]:
            for entry in row["entries"]:
                entry["failures"] = [Failure(**failure) for failure in entry["failures"]]
        fields["tests"] = [Test(**test) for test in fields["tests"]]
        fields["rows"] = [
            Row(Student(**row["student"]), [Entry(**entry) for entry in row["entries"]])
            for row in fields["rows"]
        ]
        return LabResults(**fields)
    except (KeyError, TypeError) as error:
        raise Fault(f"{path} is damaged.") from error


def load_results(out: Path, stages: Iterable[Stage]) -> list[LabResults]:
    paths = [out / stage.name / "results.json" for stage in stages]
    return [_load(path) for path in paths if path.exists()]
