"""`make gradescope`, which packs an autograder for Gradescope. container.py is what then runs."""

import json
from pathlib import Path

from ..course.stages import c_files
from ..settings import Settings
from ..tools import Fault, option
from . import additions, contents
from .files import replace_file, zipped
from .lab import recipe_of
from .marking import reference_work
from .preflight import require_valgrind


def gradescope(settings: Settings) -> int:
    stage = settings.stage
    if not stage:
        raise Fault("Say which lab the autograder is for: make gradescope LAB=n")
    path = settings.build / "gradescope" / f"{stage.name}.zip"
    path.unlink(missing_ok=True)
    require_valgrind(settings)
    rubric = additions.given_rubric(stage)
    scale = settings.timeout_scale if option("TIMEOUT_SCALE") else None
    recipe = recipe_of(stage, rubric.hidden, scale, settings.tsan, measures_coverage=False)

    about = {
        "version": contents.course_version(),
        "stages": recipe.stages,
        "timeout_scale": recipe.timeout_scale,
        "tsan": recipe.tsan,
        "points": rubric.points,
    }
    files = {f"course/{name}": content for name, content in recipe.files.items()}
    files |= {f"hidden/{name}": content for name, content in recipe.hidden.items()}
    files |= {f"reference/{name}": content for name, content in reference_work(stage).items()}
    files["autograder.json"] = json.dumps(about, indent=1).encode()
    for script in c_files(Path(__file__).with_name("gradescope"), "*.sh"):
        files[script.name.replace("run_autograder.sh", "run_autograder")] = script.read_bytes()
    replace_file(path, zipped(files))
    print(f"Wrote {path}. Upload it under Configure Autograder, on the Ubuntu 22.04 image.")
    return 0
