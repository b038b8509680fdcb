"""Grading a lab on the student's own earlier labs, or on the reference where those fail."""

from pathlib import Path

from .build import digest_of
from .course import Stage, c_files
from .scoring import Selector, StageResult, every_test, is_graded, run_stage
from .settings import Settings


class Ladder:
    """Remembers which labs pass, so that an earlier lab is tested again only when it changes."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def run(
        self, stage: Stage, select: Selector = is_graded, select_own: Selector = every_test
    ) -> StageResult:
        on_reference = "solution" in (self.settings.tree, self.settings.base)
        failing = [] if on_reference else [s for s in stage.earlier() if not self._passes(s)]
        stand_ins = [earlier for earlier in failing if earlier.has_reference]
        fingerprint = self._fingerprint(stage)
        graded = run_stage(self.settings, stage, select, select_own, stand_ins)
        graded.failing_earlier = failing
        if not on_reference and not any(map(is_graded, graded.unselected)):
            passes = not any(r.is_failure for r in graded.results if is_graded(r.case))
            self._verdict_path(stage).write_text(f"{fingerprint} {passes}")
        return graded

    def _passes(self, stage: Stage) -> bool:
        path = self._verdict_path(stage)
        fingerprint, _, passes = (path.read_text() if path.exists() else "").partition(" ")
        if fingerprint == self._fingerprint(stage):
            return passes == "True"
        if stage.stubs("skeleton"):
            return False
        graded = self.run(stage, is_graded, select_own=lambda case: False)
        return not any(result.is_failure for result in graded.results)

    def _verdict_path(self, stage: Stage) -> Path:
        return self.settings.build / self.settings.variant / stage.name / "verdict"

    def _fingerprint(self, stage: Stage) -> str:
        folders = [Path("grading/harness"), *(s.path for s in [*stage.earlier(), stage])]
        sources = [path for folder in folders for path in c_files(folder, "**/*.[chS]")]
        settings = self.settings
        mode = f"{settings.uses_valgrind},{settings.context},{settings.timeout_scale}"
        return f"{digest_of(sources)},{mode}"
