"""Runs opsmith for the notebooks."""

import os
import subprocess
from pathlib import Path

#: Where the notebooks keep what opsmith writes. It may be deleted at any time.
OUT = Path(__file__).parent / "out"


def opsmith(*arguments: str | int | Path) -> str:
    """Give the output of one command, or raise its error. `OPSMITH` names a binary that is not on the `PATH`."""
    command = [os.environ.get("OPSMITH", "opsmith"), *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        raise RuntimeError(f"opsmith exited with code {finished.returncode}\n{finished.stderr}")
    return finished.stdout


def sweep(name: str, plan: str) -> Path:
    """Run the text of a plan, and give the folder of its tables. Stored points are not run again."""
    OUT.mkdir(exist_ok=True)
    file = OUT / f"{name}.toml"
    file.write_text(plan, encoding="utf-8")
    print(opsmith("sweep", file, "-o", OUT / name).splitlines()[0])
    return OUT / name
