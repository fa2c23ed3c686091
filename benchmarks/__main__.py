"""`python -m benchmarks [AREA...]` prints each ratio against its target."""

import importlib
import os
import sys
import tempfile

AREAS = (
    "alignment",
    "successor",
    "importing",
    "features",
    "dashboard",
    "viewers",
    "commands",
    "scale",
)


def main(areas: list[str]) -> None:
    if unknown := set(areas) - set(AREAS):
        sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(AREAS)}.")
    for area in areas or AREAS:
        print(f"\n{area}", flush=True)
        for ratio in importlib.import_module(f"benchmarks.{area}").run():
            bounds = {"≥": ratio.at_least, "≤": ratio.at_most}
            target = " ".join(f"{sign} {n:g}" for sign, n in bounds.items() if n is not None)
            outcome = "" if not target else "met" if ratio.is_met else "MISSED"
            print(
                f"  {ratio.label:<68} {ratio.value:7.2f}  {target:<6} {outcome:<6}  {ratio.detail}",
                flush=True,
            )


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every command compiles all that it imports
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GAZEDASH_CACHE"] = scratch  # the user's own cache stays as it is
        os.environ.setdefault("NUMBA_CACHE_DIR", f"{scratch}/numba")
        main(sys.argv[1:])
