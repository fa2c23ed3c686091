"""Set up a private environment beside this file, then run gazedash or its tests in it.

python run.py demo     (or any other gazedash command)
python run.py test     (further arguments go to pytest)
python run.py install  (only the set-up, with the development tools)
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def run_python(*arguments: str | Path, cwd: Path | None = None) -> int:
    return subprocess.call([PYTHON, *arguments], cwd=cwd)


def install(extras: str) -> None:
    """Install once, and again when the dependencies change."""
    declared = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "requirements.txt").read_bytes()
    marker = (
        ENVIRONMENT / f"installed-{hashlib.sha256(declared + extras.encode()).hexdigest()[:16]}"
    )
    if marker.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This happens once.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True)
    pip = ["-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check"]
    if run_python(*pip, "-r", "requirements.txt", "-e", f".{extras}", cwd=ROOT):
        sys.exit("The installation failed. pip's message is above.")
    marker.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036  This file runs before anything has checked.
        sys.exit("gazedash needs Python 3.11 or later.")
    # Modules are compiled on first use, which is quicker than all of them at installation.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if arguments[:1] not in (["test"], ["install"]):
        install("")
        return run_python("-m", "gazedash", *arguments)
    install("[dev]")
    if arguments == ["install"]:
        return 0
    if not any(map(shutil.which, BROWSERS)):
        run_python(
            "-m", "playwright", "install", "chromium"
        )  # if it fails, the browser tests say so
    # Two test workers fill two cores, and idle BLAS threads would spin against them.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return run_python("-m", "pytest", "-n", "2", "--dist", "loadfile", *arguments[1:], cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
