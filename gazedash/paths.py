"""Where gazedash keeps its own files."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs


def get_cache_directory() -> Path:
    return Path(os.environ.get("GAZEDASH_CACHE") or platformdirs.user_cache_dir("gazedash"))


def get_studies_directory() -> Path:
    """Return the directory for studies that are made in the browser."""
    override = os.environ.get("GAZEDASH_STUDIES")
    return Path(override) if override else platformdirs.user_documents_path() / "gazedash"


def get_bundled_path(name: str) -> Path:
    """Locate a top-level directory: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "_bundled" / name
    return installed if installed.exists() else package.parent / name


def ensure_private_directory(directory: Path) -> Path:
    """Create `directory` if it is missing, and close it to other users."""
    directory.parent.parent.mkdir(parents=True, exist_ok=True)
    directory.parent.mkdir(mode=0o700, exist_ok=True)
    directory.mkdir(mode=0o700, exist_ok=True)
    with suppress(PermissionError):  # another owner, or a file system without modes
        directory.chmod(0o700)
    return directory
