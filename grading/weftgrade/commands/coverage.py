"""`make coverage`: what each stage's own tests reach of its given code and its tree."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from .. import tools
from ..course.stages import Stage
from ..reports.console import print_compiler_messages
from ..scoring.earlier_labs import Ladder
from ..scoring.points import every_test
from ..settings import Settings
from ..terminal import BOLD, paint, show_progress


@dataclass(frozen=True)
class Count:
    covered: int
    total: int

    @property
    def percent(self) -> float:
        return 100 * self.covered / self.total if self.total else 100

    def __add__(self, other: "Count") -> "Count":
        return Count(self.covered + other.covered, self.total + other.total)

    def __str__(self) -> str:
        rounded_down = int(self.percent * 10) / 10
        return f"{rounded_down:5.1f}% {f'{self.covered}/{self.total}':>10}" if self.total else "-"


@dataclass(frozen=True)
class Row:
    name: str
    lines: Count
    branches: Count

    def __str__(self) -> str:
        return f"{self.name:<40} {self.lines!s:>17}   {self.branches!s:>17}"


def _sum(name: str, rows: list[Row]) -> Row:
    nothing = Count(0, 0)
    lines = sum((row.lines for row in rows), nothing)
    return Row(name, lines, sum((row.branches for row in rows), nothing))


def _gcov() -> str:
    """The gcov that belongs to the compiler."""
    compiler = tools.compiler()
    if "clang" in tools.output_of([*compiler, "--version"]):
        return tools.output_of([*compiler, "-print-prog-name=llvm-cov"]).strip() + " gcov"
    name = Path(compiler[-1]).name
    return name.replace("gcc", "gcov") if "gcc" in name else "gcov"


def read_counts(settings: Settings, stage: Stage, objects: Path, trace: Path) -> list[Row]:
    folders = [objects / stage.name / part for part in ("given", settings.tree, "tests")]
    for notes in (path for folder in folders for path in folder.rglob("*.gcno")):
        source = notes.relative_to(objects).with_suffix(".c")
        if not source.exists() or not notes.with_suffix(".o").exists():
            notes.unlink()
            notes.with_suffix(".o").unlink(missing_ok=True)

    summary = trace.with_suffix(".summary")
    tools.output_of(
        [
            "gcovr",
            "--gcov-ignore-parse-errors",  # a crash can leave a negative count
            f"--gcov-executable={_gcov()}",
            f"--object-directory={objects}",
            f"--filter={stage.name}/(include|given|{settings.tree})/",
            f"--exclude={stage.name}/{settings.tree}/test_",
            f"--json={trace}",
            f"--json-summary={summary}",
            *(folder for folder in folders if folder.exists()),
        ]
    )
    return [
        Row(
            "  " + file["filename"].removeprefix(f"{stage.name}/"),
            Count(file["line_covered"], file["line_total"]),
            Count(file["branch_covered"], file["branch_total"]),
        )
        for file in json.loads(summary.read_text(encoding="utf-8"))["files"]
    ]


def measure(settings: Settings) -> list[Row]:
    """Prints the table and writes the reports. Returns a row for each stage."""
    settings = replace(settings, variant="coverage")
    tools.output_of(["gcovr", "--version"])
    objects = settings.build / "coverage" / "obj"
    out = settings.build / "coverage"
    for stale in [*out.glob("*.html"), *out.glob("*.xml")]:
        stale.unlink()
    traces = out / "traces"
    shutil.rmtree(traces, ignore_errors=True)
    traces.mkdir(parents=True)

    title = f"Coverage of {settings.tree}/ and given/"
    print(f"{title:<40} {'lines':>17}   {'branches':>17}")
    totals = []
    shown: set[str] = set()
    for stage in settings.stages:
        for counts in objects.rglob("*.gcda"):
            counts.unlink()
        graded = Ladder(settings).run(stage, every_test)
        print_compiler_messages(graded, shown)
        show_progress(f"{stage.name}: counting")
        rows = read_counts(settings, stage, objects, traces / f"{stage.name}.json")
        show_progress("")
        totals.append(_sum(stage.name, rows))
        print(paint(str(totals[-1]), BOLD))
        if settings.stage:
            print(*rows, sep="\n")
        results = graded.results + graded.own_results
        if failed := sum(result.outcome.is_failure for result in results):
            print(f"  ({failed} of its {len(results)} tests failed; what they reached is counted)")
    if len(totals) > 1:
        print(paint(str(_sum("all", totals)), BOLD))

    page = out / "index.html"
    merged = [f"--add-tracefile={trace}" for trace in sorted(traces.glob("*.json"))]
    reports = [f"--html-details={page}", f"--html-title={title}", f"--xml={out / 'coverage.xml'}"]
    tools.output_of(["gcovr", "--source-encoding=utf-8", *merged, *reports])
    print(f"\nLine by line: {page}")
    return totals


def coverage(settings: Settings) -> int:
    measure(settings)
    return 0
