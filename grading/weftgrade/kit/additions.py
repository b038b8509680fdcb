"""What an instructor adds from outside the repository: hidden tests, and other points."""

import re
from pathlib import Path

from ..course import Stage, all_stages, c_files
from ..tools import Fault
from . import contents
from .files import Files, path_option
from .tables import read_table, squashed

HIDDEN_PREFIX = "hidden-"
POINTS_COLUMNS = {"lab", "test", "points"}


def stage_named(text: str) -> Stage | None:
    """Takes lab3-scheduler, Lab 3 and 3."""
    for stage in all_stages():
        if squashed(text) in (squashed(stage.name), stage.lab, f"lab{stage.lab}"):
            return stage
    return None


def hidden_tests(stage: Stage) -> Files:
    """By the paths that they take among the stage's tests."""
    top = path_option("HIDDEN")
    if not top:
        return {}
    if not top.is_dir():
        raise Fault(f"HIDDEN={top} is not a folder.")
    if top.resolve().is_relative_to(Path.cwd()):
        raise Fault(f"HIDDEN={top} is in the repository, which is public. Move it outside.")
    sources = list(contents.matching(top, ["**/*.[ch]"]))
    if not sources:
        raise Fault(f"HIDDEN={top} has no tests. They go in a folder such as {top / stage.name}.")
    files = {}
    for path in sources:
        owner = stage_named(path.parent.name) if path.parent.parent == top else None
        if not owner:
            raise Fault(f"{path} is not in a lab's folder, such as {top / stage.name}.")
        if not re.fullmatch(r"[\w.-]+", path.name):
            raise Fault(f"Name {path} with letters, digits, - and _.")
        name = stage.path / "tests" / (HIDDEN_PREFIX * (path.suffix == ".c") + path.name)
        if owner == stage:
            if name.exists() or str(name) in files:
                raise Fault(f"{path} has the name of another test file. Rename it.")
            files[str(name)] = path.read_bytes()
    return files


def changed_points(stage: Stage) -> dict[str, int]:
    path = path_option("POINTS")
    if not path:
        return {}
    table = read_table(path, lambda row: POINTS_COLUMNS <= set(row), "lab, test and points")
    points: dict[str, int] = {}
    for where, row in table.rows:
        owner, whole = stage_named(row["lab"]), re.fullmatch(r"(\d{1,4})([.,]00?)?", row["points"])
        if not owner:
            raise Fault(f"{where}: there is no lab {row['lab']!r}.")
        if not whole:
            raise Fault(f"{where}: {row['points']!r} is not a whole number of points.")
        if owner == stage and points.setdefault(row["test"], int(whole[1])) != int(whole[1]):
            raise Fault(f"{where}: {row['test']} already has other points.")
    return points


def visible_points(stage: Stage) -> dict[str, int]:
    """Those of changed_points() that students may see."""

    def words_in(sources: list[bytes]) -> set[str]:
        return set(re.findall(r"\w+", b" ".join(sources).decode(errors="replace")))

    visible = words_in([path.read_bytes() for path in c_files(stage.path / "tests")])
    points = changed_points(stage)
    require_known(stage, points, visible | words_in(list(hidden_tests(stage).values())))
    return {name: value for name, value in points.items() if name in visible}


def require_known(stage: Stage, points: dict[str, int], names: set[str]) -> None:
    if unknown := sorted(set(points) - names):
        raise Fault(
            f"POINTS= names {unknown[0]!r}, which is not a graded test of {stage.name}."
            " If it is a hidden one, add HIDDEN=."
        )
