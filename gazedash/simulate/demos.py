"""Write simulated studies with their stimulus images, and maintain the demos in the cache."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import xxhash

from gazedash import paths
from gazedash.simulate.puzzle_images import draw_puzzles
from gazedash.simulate.reasoning import simulate_test
from gazedash.simulate.scene_images import draw_scenes
from gazedash.simulate.scenes import simulate_scenes
from gazedash.study import Tables, save_study

MANIFEST_FILE = ".gazedash-demo.json"  # the hash of each generated file, by relative path


class Kind(NamedTuple):
    simulate: Callable[..., Tables]
    draw: Callable[[int, int], dict[str, bytes]]


KINDS = {"test": Kind(simulate_test, draw_puzzles), "scenes": Kind(simulate_scenes, draw_scenes)}


def write_simulated(study_directory: Path, kind: str, seed: int = 0, **options: Any) -> Tables:
    """Write a new study directory. `options` go to `simulate_test` or `simulate_scenes`."""
    simulate, draw = KINDS[kind]
    tables = simulate(seed=seed, **options)
    save_study(tables, study_directory, draw(tables.fixations["item"].nunique(), seed))
    return tables


def ensure_demo_studies() -> list[Path]:
    """Return the demo directories, writing them if missing, and delete those of other versions."""
    demo_root = paths.ensure_private_directory(paths.get_cache_directory() / "demo")
    version = _compute_generator_version()
    directories = [demo_root / version / f"simulated-{kind}" for kind in KINDS]
    for kind, directory in zip(KINDS, directories, strict=True):
        if not (directory / "fixations.csv").exists():
            _write_demo(directory, kind)
        for other in demo_root.glob(f"{'[0-9a-f]' * len(version)}/{directory.name}"):
            if other != directory:
                _delete_unmodified_demo(other)
    return directories


def _write_demo(directory: Path, kind: str) -> None:
    """Write the files that `directory` lacks. Any that it has may hold the user's edits."""
    (directory / "stimuli").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=directory.parent, prefix=".") as temporary_directory:
        source = Path(temporary_directory) / directory.name
        write_simulated(source, kind)
        hashes = _hash_files(source)
        (source / MANIFEST_FILE).write_text(json.dumps(hashes))
        # fixations.csv marks the demo as complete, so it is moved last.
        for name in sorted([MANIFEST_FILE, *hashes], key=lambda name: name == "fixations.csv"):
            if not (directory / name).exists():
                (source / name).replace(directory / name)


def _delete_unmodified_demo(directory: Path) -> None:
    """Delete `directory` only if it holds exactly the files of its manifest, all unchanged."""
    with suppress(OSError, ValueError):  # no manifest, or another process is deleting it
        hashes = json.loads((directory / MANIFEST_FILE).read_text())
        if hashes == _hash_files(directory):
            for name in [*hashes, MANIFEST_FILE]:
                (directory / name).unlink()
            for empty_directory in (directory / "stimuli", directory, directory.parent):
                empty_directory.rmdir()


def _hash_files(directory: Path) -> dict[str, str]:
    return {
        path.relative_to(directory).as_posix(): xxhash.xxh3_64_hexdigest(path.read_bytes())
        for path in directory.rglob("*")
        if path.is_file() and path.name != MANIFEST_FILE
    }


def _compute_generator_version() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return xxhash.xxh32_hexdigest(b"".join(source.read_bytes() for source in sources))
