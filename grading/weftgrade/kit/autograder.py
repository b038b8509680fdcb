"""`make gradescope`, which packs an autograder for Gradescope. container.py is what then runs."""

import io
import json
import zipfile
from pathlib import Path

from ..course import c_files
from ..settings import Settings
from ..tools import Fault
from . import additions, contents
from .files import Files, mode_of, replace_file
from .lab import recipe_of
from .marking import reference_work
from .preflight import require_valgrind


def _zip(files: Files) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100000 | mode_of(content)) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def gradescope(settings: Settings) -> int:
    stage = settings.stage
    if not stage:
        raise Fault("Say which lab the autograder is for: make gradescope LAB=n")
    path = settings.build / "gradescope" / f"{stage.name}.zip"
    path.unlink(missing_ok=True)
    require_valgrind(settings)
    additions.visible_points(stage)  # refuses a name that no test has
    recipe = recipe_of(settings, stage, measures_coverage=False)

    about = {
        "version": contents.course_version(),
        "stages": recipe.stages,
        "timeout_scale": recipe.timeout_scale,
        "tsan": recipe.tsan,
        "points": additions.changed_points(stage),
    }
    files = {f"course/{name}": content for name, content in recipe.files.items()}
    files |= {f"hidden/{name}": content for name, content in recipe.hidden.items()}
    files |= {f"reference/{name}": content for name, content in reference_work(stage).items()}
    files["autograder.json"] = json.dumps(about, indent=1).encode()
    for script in c_files(Path(__file__).with_name("gradescope"), "*.sh"):
        files[script.name.replace("run_autograder.sh", "run_autograder")] = script.read_bytes()
    replace_file(path, _zip(files))
    print(f"Wrote {path}. Upload it under Configure Autograder, on the Ubuntu 22.04 image.")
    return 0
