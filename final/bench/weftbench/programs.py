"""Running a program that prints one figure."""

import subprocess
from pathlib import Path

from .model import BenchError, Figures, Run

TIME_LIMIT = 120


def output_of(command: list[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT)
    except FileNotFoundError:
        raise BenchError(f"{command[0]} is not installed: run `make setup bench`") from None
    except subprocess.TimeoutExpired:
        raise BenchError(f"no result in {TIME_LIMIT} s") from None
    if done.returncode != 0:
        raise BenchError(done.stderr.strip()[:400] or f"status {done.returncode}")
    return done.stdout


def case(program: Path, name: str, size: int = 1, workers: int = 1) -> Run:
    def run() -> Figures:
        return {"value": float(output_of([str(program), name, str(size), str(workers)]))}

    return run
