"""Numba's cache on disk, guarded. Numba would run a damaged file, so each kernel's files get a checksum."""

import contextlib
import hashlib
import os
from pathlib import Path

_KEPT = 400  # kernels


def seems_cached(name: str) -> bool:
    """A look in Numba's usual folders, without importing it."""
    moved = os.environ.get("NUMBA_CACHE_DIR")
    return (
        any(Path(moved).glob(f"*/{name}.sum"))
        if moved
        else (Path(__file__).parent / "__pycache__" / f"{name}.sum").exists()
    )


def verify(folder: Path, name: str) -> bool:
    """Delete a kernel's files unless they are as they were written. Returns whether the folder is now safe to read."""
    with contextlib.suppress(OSError):
        if (folder / f"{name}.sum").read_bytes() == _checksum(folder, name):
            return True
    try:
        _delete(folder, name)
    except OSError:
        return False
    return True


def seal(folder: Path, name: str) -> None:
    """Note the checksum of a kernel just written. Each edit of a user's rule leaves one behind, so drop the oldest."""
    with contextlib.suppress(OSError):  # the disk is full, or another process is at work here too
        (folder / f"{name}.sum").write_bytes(_checksum(folder, name))
        for old in sorted(folder.glob("*.sum"), key=lambda file: file.stat().st_mtime)[:-_KEPT]:
            _delete(folder, old.stem)


def _checksum(folder: Path, name: str) -> bytes:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.glob(f"*{name}*.nb[ic]")))).digest()


def _delete(folder: Path, name: str) -> None:
    for file in (*folder.glob(f"*{name}*.nb[ic]"), folder / f"{name}.sum"):
        file.unlink(missing_ok=True)
