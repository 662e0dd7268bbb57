"""speexdsp's echo canceller, through ctypes. Debian has it as libspeexdsp1."""

import ctypes
import ctypes.util

import numpy as np

FRAME = 256
_SET_SAMPLING_RATE = 24


def cancel(x, d, taps, rate=16_000):
    """The error, for int16 signals. Any samples after the last whole frame are left as they are."""
    library = ctypes.CDLL(ctypes.util.find_library("speexdsp") or "libspeexdsp")
    library.speex_echo_state_init.restype = ctypes.c_void_p
    library.speex_echo_cancellation.argtypes = [ctypes.c_void_p] * 4
    state, error = ctypes.c_void_p(library.speex_echo_state_init(FRAME, taps)), d.copy()
    library.speex_echo_ctl(state, _SET_SAMPLING_RATE, ctypes.byref(ctypes.c_int(rate)))
    heard, played, left = (signal.ctypes.data for signal in (d, x, error))
    for start in range(0, len(d) // FRAME * FRAME * d.itemsize, FRAME * d.itemsize):
        library.speex_echo_cancellation(state, heard + start, played + start, left + start)
    library.speex_echo_state_destroy(state)
    return error


def as_int16(signal, scale):
    return np.clip(np.rint(signal * scale), -32768, 32767).astype(np.int16)
