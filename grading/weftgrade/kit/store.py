"""What OUT keeps so that no run loses anything: the work, and each lab's earlier results."""

import time
from pathlib import Path

from ..course.stages import Stage
from ..tools import Fault
from .archives import LARGEST_READ, Unreadable, read_tree
from .files import Files, digest_of_files, files_in, replace_file, write_files, zipped
from .records import RESULTS, LabResults, load


class Store:
    """Sets of files, named by their content. Nothing in it is ever changed or removed."""

    def __init__(self, out: Path) -> None:
        self.folder = out / "store"

    def put(self, files: Files) -> str:
        name = digest_of_files(files)[:32]
        if not (path := self.folder / f"{name}.zip").exists():
            replace_file(path, zipped(files))
        return name

    def get(self, name: str) -> Files:
        path = self.folder / f"{name}.zip"
        try:
            return read_tree(path, lambda name: True, LARGEST_READ).files
        except Unreadable as error:
            raise Fault(f"{path}, which an earlier run stored, {error}.") from error


class History:
    """OUT/STAGE/history/N: a lab's results, marks and feedback, before a run replaced them."""

    def __init__(self, out: Path, stage: Stage) -> None:
        self.out = out
        self.lab = out / stage.name
        self.folder = self.lab / "history"

    def _numbers(self) -> list[int]:
        return sorted(int(path.name) for path in self.folder.glob("*") if path.name.isdecimal())

    def keep(self, results: LabResults) -> int:
        """Returns the number under which the present results are kept."""
        feedback = files_in(self.lab / "feedback")
        files = {f"feedback/{name}": content for name, content in feedback.items()}
        files[RESULTS] = results.to_bytes()
        paths = [self.lab / "marks.csv", self.out / "grades.csv"]
        files |= {path.name: path.read_bytes() for path in paths if path.exists()}
        last = max(self._numbers(), default=0)
        if files_in(self.folder / str(last)) == files:
            return last
        write_files(self.folder / str(last + 1), files)
        return last + 1

    def results(self, number: str) -> LabResults:
        paths = {str(n): self.folder / str(n) / RESULTS for n in self._numbers()}
        if number in paths:
            return load(paths[number])
        lines = [f"RESTORE={number} is not one of the earlier results in {self.folder}/:"]
        for name, path in paths.items():
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))
            graded = sum(row.total is not None for row in load(path).rows)
            lines.append(f"  {name:>3}  replaced on {when}, {graded} graded")
        raise Fault("\n".join(lines if paths else [f"{self.folder}/ has no earlier results."]))
