"""Grading assembly that a student wrote for another CPU than this machine's, under qemu."""

import shutil
import threading
from dataclasses import replace
from pathlib import Path

from ..building.cross import CUNIT_FILES, cross_compiler, emulator, fetch_cunit
from ..course.cpus import CPUS, this_cpu
from ..course.stages import SkeletonRecord
from ..tools import Fault
from .files import Files, text_of
from .jails import PATH, Jail
from .lab import CUNIT_FOLDER, Lab, prepare
from .marking import Marks, mark_once, reference_work, require_full_marks, results_of

PACKAGES = {
    "aarch64": "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user",
    "x86_64": "gcc-x86-64-linux-gnu libc6-dev-amd64-cross qemu-user",
}


def _written(record: SkeletonRecord, work: Files, cpu: str) -> list[str]:
    return record.written_for(cpu, {name: text_of(content) for name, content in work.items()})


def other_cpu_of(record: SkeletonRecord, work: Files) -> str:
    """Another CPU than ours for which the work has a task written, if there is one."""
    return next((cpu for cpu in CPUS if cpu != this_cpu() and _written(record, work, cpu)), "")


def why_not_here(record: SkeletonRecord, work: Files) -> str:
    """Empty unless some of the work can run only on another CPU."""
    cpu = other_cpu_of(record, work)
    if not cpu or len(_written(record, work, cpu)) <= len(_written(record, work, this_cpu())):
        return ""
    return f"Its assembly is for {cpu}, and this machine's CPU is {this_cpu()}."


class OtherCpu:
    """Only the tasks that depend on the CPU are emulated, so the rest still meet Valgrind."""

    def __init__(self, jail: Jail, lab: Lab, tool_versions: list[str], cache: Path) -> None:
        self.jail, self.lab, self.tool_versions, self.cache = jail, lab, tool_versions, cache
        self.record = lab.recipe.record
        self.emulated: dict[str, Lab | Fault] = {}
        self.lock = threading.Lock()

    def _prepare(self, cpu: str) -> Lab:
        for tool in (cross_compiler(cpu), emulator(cpu)[0]):
            if not shutil.which(tool, path=PATH):
                raise Fault(f"{tool} is not installed: `sudo apt-get install {PACKAGES[cpu]}`.")
        cunit = fetch_cunit(cpu, self.cache / f"cunit-{cpu}")
        paths = [path for pattern in CUNIT_FILES for path in cunit.glob(pattern)]
        files = {str(CUNIT_FOLDER / path.relative_to(cunit)): path.read_bytes() for path in paths}
        recipe = self.lab.recipe
        recipe = replace(
            recipe, files=recipe.files | files, cpu=cpu, tsan=False, measures_coverage=False
        )
        lab = prepare(self.jail, recipe, self.tool_versions, self.cache)
        tasks = self.record.cpu_files(cpu)
        parts = [replace(p, cases=[c for c in p.cases if c.task in tasks]) for p in lab.parts]
        lab = replace(lab, parts=[part for part in parts if part.cases])
        require_full_marks(self.jail, lab, reference_work(recipe.stage), self.cache)
        return lab

    def _lab_for(self, cpu: str) -> Lab | Fault:
        with self.lock:
            if cpu not in self.emulated:
                try:
                    self.emulated[cpu] = self._prepare(cpu)
                except Fault as fault:
                    self.emulated[cpu] = fault
            return self.emulated[cpu]

    def _score(self, marks: Marks) -> int:
        return sum(result.score for result, _ in results_of(self.lab, marks, {}))

    def completed(self, work: Files, native: Marks) -> Marks:
        """Whichever CPU's files earn more count."""
        cpu, tasks = other_cpu_of(self.record, work), self.record.cpu_files(this_cpu())
        results = [result for result, _ in results_of(self.lab, native, {})]
        if not cpu or not any(each.is_failure and each.case.task in tasks for each in results):
            return native
        lab = self._lab_for(cpu)
        if isinstance(lab, Fault):
            if why := why_not_here(self.record, work):
                raise Fault(f"{why} qemu could run it, but: {lab}")
            return replace(native, notes=[*native.notes, f"Its {cpu} files were not tried. {lab}"])

        emulated = mark_once(self.jail, lab, work, self.cache)
        kept = native.outcomes.keys() - {case.name for case in lab.cases}
        both = replace(
            native,
            outcomes={name: native.outcomes[name] for name in kept} | emulated.outcomes,
            stopped=native.stopped or emulated.stopped,
            compiler=emulated.compiler,
            notes=[*emulated.notes, f"Tasks {', '.join(tasks)} were graded for {cpu}, under qemu."],
        )
        return max(both, native, key=self._score)
