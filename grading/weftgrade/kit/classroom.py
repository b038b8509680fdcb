"""`make grade-class`."""

import fcntl
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from ..course import Stage, all_stages
from ..scoring import repriced
from ..settings import Settings
from ..skeleton import generate
from ..terminal import BOLD, YELLOW, paint, printable
from ..tools import Fault
from . import additions, contents, exports, session
from .entries import fill_in
from .files import path_option, replace_file
from .intake import ANSWERS, Submission, take_in
from .jails import Bubblewrap
from .lab import Lab, prepare, recipe_of
from .marking import Marks, code_of, mark_once, reference_work, require_full_marks, saved_marks
from .page import render
from .preflight import check_host
from .records import Entry, LabResults, Row, Test, load_results
from .roster import Enrolment, owner_of, read_roster

LITTER = {"__MACOSX", "Thumbs.db", "desktop.ini", "index.html"}


def _submitted_paths(out: Path) -> list[Path]:
    folder = path_option("SUBMISSIONS")
    if not folder:
        raise Fault("Say where the submissions are: make grade-class SUBMISSIONS=folder")
    if not folder.is_dir():
        advice = " Unpack it, and name the folder." if folder.is_file() else ""
        raise Fault(f"SUBMISSIONS={folder} is not a folder.{advice}")
    if folder.resolve().is_relative_to(out.resolve()):
        raise Fault(f"SUBMISSIONS={folder} is inside OUT={out}, where files get replaced.")
    given = [path_option(name) for name in ("ROSTER", "POINTS", "HIDDEN")]
    ours = {path.resolve() for path in (out, *given) if path}
    Bubblewrap.require_out_of_sight([Path(), folder, *ours])
    paths = [
        path
        for path in sorted(folder.iterdir())
        if not path.name.startswith(".") and path.name not in LITTER and path.resolve() not in ours
    ]
    if not paths:
        raise Fault(f"SUBMISSIONS={folder} is empty.")
    return paths


@dataclass
class Classroom:
    settings: Settings
    out: Path
    submissions: list[Submission]
    roster: list[Enrolment]
    jail: Bubblewrap
    tool_versions: list[str]
    pool: ThreadPoolExecutor
    faults: int = 0

    @property
    def cache(self) -> Path:
        return self.out / "cache"

    def grade(self, stage: Stage) -> LabResults:
        print(f"\n{paint(stage.name, BOLD)}: building the tests, and trying them on the reference")
        points = additions.changed_points(stage)
        recipe = recipe_of(self.settings, stage, measures_coverage=True)
        lab = prepare(self.jail, recipe, self.tool_versions, self.cache)
        additions.require_known(stage, points, {case.name for case in lab.cases})
        require_full_marks(self.jail, lab, reference_work(stage), self.cache)

        tests = [
            Test(case.name, case.task, case.points, part.is_hidden)
            for part in lab.parts
            for case in repriced(part.cases, points)
        ]
        results = LabResults(stage.name, contents.course_version(), stage.task_titles(), tests, [])
        entries = [self._entry(submission, stage) for submission in self.submissions]
        self._mark_all(lab, entries, points, results.out_of)
        results.rows = self._rows(stage, entries)
        results.questions = recipe.skeleton.get(ANSWERS, b"").decode()

        results.save(self.out)
        exports.write_feedback(self.out, results)
        work = {s.source: code_of(s.labs[stage]) for s in self.submissions if stage in s.labs}
        exports.write_sources(self.out, results, work, code_of(recipe.skeleton))
        return results

    def _entry(self, submission: Submission, stage: Stage) -> Entry:
        problem = submission.problem or submission.lab_problems.get(stage, "")
        if not problem and stage not in submission.labs:
            others = ", ".join(each.name for each in [*submission.labs, *submission.lab_problems])
            problem = f"{submission.source} has no files of this lab, only of {others}."
        entry = Entry(submission.source, problem=problem, notes=list(submission.notes))
        entry.claimed_id, entry.handout = submission.claimed_id, submission.handout
        return entry

    def _mark_all(
        self, lab: Lab, entries: list[Entry], points: dict[str, int], out_of: int
    ) -> None:
        """Submissions with the same code share a run."""
        stage, started = lab.recipe.stage, time.monotonic()
        runs: dict[Path, Future[Marks]] = {}
        waiting: dict[Future[Marks], list[tuple[Submission, Entry, bool]]] = {}
        placed = [(s, entry) for s, entry in zip(self.submissions, entries) if stage in s.labs]
        saved = set(self.cache.glob("*.json"))
        for submission, entry in placed:
            work = submission.labs[stage]
            key = saved_marks(lab, work, self.cache)
            if key not in runs:
                runs[key] = self.pool.submit(mark_once, self.jail, lab, work, self.cache)
            waiting.setdefault(runs[key], []).append((submission, entry, key in saved))

        done = ((run, *each) for run in as_completed(waiting) for each in waiting[run])
        for number, (run, submission, entry, was_saved) in enumerate(done, start=1):
            try:
                fill_in(entry, lab, submission.labs[stage], run.result(), points)
                said = f"{entry.score:>3}/{out_of}"
            except Fault as fault:
                entry.problem, said = f"{entry.source} was not graded. {fault}", "not graded"
                self.faults += 1
            when = "already graded" if was_saved else f"{time.monotonic() - started:.0f} s"
            print(f"  [{number:>3}/{len(placed)}] {said}  {entry.source}  ({when})")

    def _rows(self, stage: Stage, entries: list[Entry]) -> list[Row]:
        rows = {each.student.id: Row(each.student) for each in self.roster}
        for submission, entry in zip(self.submissions, entries):
            student, doubt = owner_of(submission, self.roster)
            entry.notes += filter(None, [doubt])
            rows.setdefault(student.id, Row(student)).entries.append(entry)
        elsewhere = {
            s.source for s in self.submissions if s.labs and stage not in s.labs | s.lab_problems
        }
        for row in rows.values():  # a student's archive of another lab is no duplicate
            row.entries = [e for e in row.entries if e.source not in elsewhere] or row.entries[:1]
        return sorted(rows.values(), key=lambda row: row.student.id.casefold())


def _summarise(labs: Sequence[LabResults]) -> None:
    remarks: dict[str, list[str]] = {}
    for lab in labs:
        for row in lab.rows:
            for remark in row.remarks:
                remarks.setdefault(f"{row.student.id}: {remark}", []).append(lab.stage)
    if remarks:
        print(f"\n{paint('For your attention', YELLOW)}")
    for text, stages in sorted(remarks.items()):
        print(printable(f"  {text}" + f" [{', '.join(stages)}]" * (len(stages) < len(labs))))


def _grade_class(settings: Settings, out: Path, paths: list[Path], roster: list[Enrolment]) -> int:
    for stage in settings.stages:  # so that a mistake shows before any work is done
        additions.visible_points(stage)
    tool_versions = check_host(settings)
    load_results(out, all_stages())  # refuses, before any work, what a later release wrote
    skeletons = {stage: generate(stage) for stage in all_stages()}
    submissions = [take_in(path, skeletons, settings.stage) for path in paths]
    handed_in = {stage for each in submissions for stage in [*each.labs, *each.lab_problems]}
    stages = [stage for stage in settings.stages if stage in handed_in]
    if not stages and load_results(out, settings.stages):
        problems = [f"  {each.problem or each.source}" for each in submissions[:10]]
        wanted = settings.stage.name if settings.stage else "any lab"
        raise Fault("\n".join([f"None of these has files of {wanted}:", *problems]))

    pool = ThreadPoolExecutor(settings.jobs * 3 // 2)  # tests spend some of their time asleep
    room = Classroom(settings, out, submissions, roster, Bubblewrap(), tool_versions, pool)
    graded = []
    try:
        for stage in stages or settings.stages[:1]:
            graded.append(room.grade(stage))
            everything = load_results(out, all_stages())
            exports.write_grades(out, everything)
            replace_file(out / "report.html", render(everything).encode())
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.")
        raise
    finally:
        session.interrupted.set()
        pool.shutdown(cancel_futures=True)
    _summarise(graded)
    print(f"\nGrades:   {out}/grades.csv\nReport:   {out}/report.html")
    print(f"Feedback: {out}/{graded[0].stage if len(graded) == 1 else '*'}/feedback/")
    return 1 if room.faults else 0


def grade_class(settings: Settings) -> int:
    contents.require_references(all_stages())
    out, roster_path = path_option("OUT") or settings.build / "class", path_option("ROSTER")
    paths = _submitted_paths(out)
    roster = read_roster(roster_path) if roster_path else []
    (out / "cache").mkdir(parents=True, exist_ok=True)
    with open(out / "cache" / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Fault(f"Another run is writing to {out}/.") from error
        return _grade_class(settings, out, paths, roster)
