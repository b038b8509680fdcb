"""`make skeleton`: skeleton/ is solution/ with the marked parts taken out."""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import tools
from ..settings import Settings
from ..tools import Fault
from .stages import CODE_FILES, SkeletonRecord, Stage, c_files, task_order

BEGIN = re.compile(r"(\s*)// BEGIN TASK (\S+)\s*")
END = re.compile(r"\s*// END TASK\s*")
STARTER = "// STARTER "
ANSWER = re.compile(r"<!-- BEGIN ANSWER -->.*?<!-- END ANSWER -->", re.DOTALL)
ANSWER_PROMPT = "*Your answer here.*"
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


@dataclass(frozen=True)
class Region:
    """The lines of one task's marked part, markers included."""

    task: str
    indent: str
    start: int
    stop: int


def regions(path: Path, lines: list[str]) -> Iterator[Region]:
    opened: tuple[re.Match[str], int] | None = None
    for index, line in enumerate(lines):
        begin = BEGIN.fullmatch(line)
        if begin and not opened:
            opened = (begin, index)
        elif END.fullmatch(line) and opened:
            yield Region(opened[0][2], opened[0][1], opened[1], index + 1)
            opened = None
        elif re.search(r"(BEGIN|END) TASK", line):
            raise Fault(f"{path}:{index + 1}: this task marker is malformed or out of place.")
    if opened:
        raise Fault(f"{path}:{opened[1] + 1}: this task has no `// END TASK`.")


def _split_outside_parentheses(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def parameter_names(signature: str) -> list[str]:
    """The names in the last parenthesised list of a function definition's first lines."""
    signature = COMMENT.sub("", signature)
    end = start = signature.rindex(")")
    while signature.count("(", start, end + 1) != signature.count(")", start, end + 1):
        start = signature.rindex("(", 0, start)
    names = []
    for parameter in _split_outside_parentheses(signature[start + 1 : end]):
        function_pointer = re.search(r"\(\s*\*[^)]*?(\w+)\s*\)", parameter)
        words = re.findall(r"[A-Za-z_]\w*", re.sub(r"\[.*?\]", "", parameter))
        if function_pointer or len(words) > 1:
            names.append(function_pointer[1] if function_pointer else words[-1])
    return names


def _stub(path: Path, lines: list[str], region: Region) -> str:
    if path.suffix == ".S":
        return f'{region.indent}WEFT_TODO("{region.task}")'
    body = next((i for i in range(region.start, -1, -1) if lines[i].rstrip() in ("{", "}")), None)
    if body is None or lines[body].rstrip() != "{":
        raise Fault(f"{path}:{region.start + 1}: an indented marker must be in a function.")
    arguments = [f'"{region.task}"', *parameter_names("\n".join(lines[:body]))]
    return f"{region.indent}WEFT_TODO({', '.join(arguments)});"


def strip_tasks(path: Path, text: str, solved: Collection[str] = ()) -> str:
    original = text.split("\n")
    lines = list(original)
    for region in reversed(list(regions(path, original))):
        marked = original[region.start + 1 : region.stop - 1]
        if region.task in solved:
            replacement = [line for line in marked if not line.startswith(STARTER)]
        elif region.indent:
            replacement = [_stub(path, original, region)]
        else:
            replacement = [line[len(STARTER) :] for line in marked if line.startswith(STARTER)]
        lines[region.start : region.stop] = replacement
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n") + "\n"


def solution_files(stage: Stage) -> list[Path]:
    return c_files(stage.path / "solution", "*")


def task_regions(stage: Stage) -> Iterator[tuple[Path, Region, list[str]]]:
    """Each marked part of the reference, with the lines between its markers."""
    for path in c_files(stage.path / "solution", CODE_FILES):
        lines = tools.read_text(path).split("\n")
        for region in regions(path, lines):
            yield path, region, lines[region.start + 1 : region.stop - 1]


def marked_tasks(stage: Stage) -> list[str]:
    return sorted({region.task for _, region, _ in task_regions(stage)}, key=task_order)


def generate(stage: Stage, solved: Collection[str] = ()) -> dict[str, bytes]:
    """The skeleton's files by name, not yet formatted, with the `solved` tasks left in."""
    files = {}
    for path in solution_files(stage):
        if path.match(CODE_FILES):
            files[path.name] = strip_tasks(path, tools.read_text(path), solved).encode()
        elif path.suffix == ".md":
            text = ANSWER.sub(ANSWER_PROMPT, tools.read_text(path))
            if re.search(r"(BEGIN|END) ANSWER", text):
                raise Fault(f"{path}: an answer marker is malformed or has no partner.")
            files[path.name] = text.encode()
        else:
            files[path.name] = path.read_bytes()
    return files


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fresh_skeleton(settings: Settings, stage: Stage) -> tuple[dict[str, bytes], SkeletonRecord]:
    files = generate(stage)
    scratch = settings.build / "skeleton" / stage.name
    scratch.mkdir(parents=True, exist_ok=True)
    for name in [name for name in files if name.endswith((".c", ".h"))]:
        (scratch / name).write_bytes(files[name])
        tools.output_of(["clang-format", "-i", "--style=file:.clang-format", scratch / name])
        files[name] = (scratch / name).read_bytes()

    record = SkeletonRecord({name: _digest(content) for name, content in files.items()})
    for path, region, _ in task_regions(stage):
        if path.name not in record.task_files.setdefault(region.task, []):
            record.task_files[region.task].append(path.name)
    return files, record


def _regenerate(settings: Settings, stage: Stage) -> list[Path]:
    """Returns the files that were left alone because someone has edited them."""
    files, record = fresh_skeleton(settings, stage)
    previous = stage.record().digests
    folder = stage.path / "skeleton"
    folder.mkdir(exist_ok=True)
    edited = []
    for name in sorted({*files, *previous}):
        path = folder / name
        current = _digest(path.read_bytes()) if path.exists() else None
        if current == record.digests.get(name):
            continue
        if current not in (None, previous.get(name)):
            edited.append(path)
            if name in previous:
                record.digests[name] = previous[name]
        elif name in files:
            path.write_bytes(files[name])
            print(f"wrote {path}")
        else:
            path.unlink()
            print(f"removed {path}")
    stage.record_path.write_text(record.to_json(), encoding="utf-8")
    return edited


def skeleton(settings: Settings) -> int:
    for stage in settings.stages:
        if not stage.has_reference:
            raise Fault(f"Skeletons are made from solution/, and {stage.name} has none.")
    for stage in settings.stages:
        for path in _regenerate(settings, stage):
            print(f"kept {path}, which has been edited (move it away to get a fresh one)")
    return 0
