"""WAV files, a stretch at a time, as samples from −1 to 1."""

import contextlib
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import Array, finite
from .output import writing

BLOCK = 2**16  # samples
_BITS = {"PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}


class Sound:
    def __init__(self, path: Path, file: Any) -> None:
        self.path, self._file = path, file
        self.rate, self.channels, self.subtype, self.format = file.samplerate, file.channels, file.subtype, file.format

    def __len__(self) -> int:
        return self._file.frames

    def __getitem__(self, span: slice) -> Array:
        """(samples, channels)."""
        start, stop, _ = span.indices(len(self))
        self._file.seek(start)
        return finite(str(self.path), self._file.read(max(stop - start, 0), always_2d=True), start)


@contextlib.contextmanager
def open_sound(path: Path) -> Iterator[Sound]:
    import soundfile

    with path.open("rb") as raw:
        try:
            file = soundfile.SoundFile(raw.fileno(), closefd=False)
        except soundfile.LibsndfileError as error:
            raise ValueError(f"Cannot read {path} as a WAV file: {error.error_string}") from None
        with file:
            if not file.frames:
                raise ValueError(f"{path} has no samples.")
            if re.search(r"^data : \d+ \(should be", file.extra_info, re.MULTILINE):  # in libsndfile's log
                warnings.warn(f"{path} is cut short: it has fewer samples than its header says.", stacklevel=2)
            yield Sound(path, file)


@contextlib.contextmanager
def writing_sound(path: Path, like: Sound) -> Iterator[Callable[[Array], None]]:
    """A function that adds samples. They are written in the sample type of `like` or, if that would clip, in floats."""
    import soundfile

    subtype = like.subtype if like.subtype in (*_BITS, "FLOAT", "DOUBLE") else "PCM_16"
    reach, clips = 2.0 ** (_BITS.get(subtype, 0) - 1), False
    # The type is known only after the last sample, so they wait on disk.
    with tempfile.TemporaryFile() as waiting, writing(path) as raw:

        def add(samples: Array) -> None:
            nonlocal clips
            clips |= (
                subtype in _BITS and not -reach <= round(samples.min() * reach) <= round(samples.max() * reach) < reach
            )
            waiting.write(samples.tobytes())

        yield add
        subtype, kind = "FLOAT" if clips else subtype, like.format if like.format in ("WAVEX", "RF64") else "WAV"
        waiting.seek(0)
        with soundfile.SoundFile(
            raw.fileno(), "w", like.rate, like.channels, subtype, format=kind, closefd=False
        ) as file:
            while stretch := waiting.read(8 * like.channels * BLOCK):
                samples = np.frombuffer(stretch).reshape(-1, like.channels)
                file.write(
                    (np.rint(samples * reach) * (2**31 / reach)).astype(np.int32) if subtype in _BITS else samples
                )
