"""Kaldi's log mel filterbank, with the options that ImageBind was trained on."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

RATE = 16_000
MEL_BINS = 128
WINDOW, HOP, FFT_SIZE = 400, 160, 512
PRE_EMPHASIS = 0.97
LOWEST_HERTZ = 20


@cache
def _mel_triangles() -> NDArray[np.float32]:
    """(mel bins, frequencies), triangular on the mel scale."""
    mels = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / RATE) / 700)
    edges, spacing = np.linspace(np.log1p(LOWEST_HERTZ / 700), mels[-1], MEL_BINS + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(mels - edges[1:-1, None]) / spacing).astype(np.float32)


def log_mel(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """16 kHz mono samples to (mel bins, whole frames)."""
    frames = sliding_window_view(samples, WINDOW)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - PRE_EMPHASIS * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW).astype(np.float32), FFT_SIZE)) ** 2
    # einsum stays on this thread; a BLAS product would wake a pool that competes with the encoder.
    energies = np.einsum("mf,tf->mt", _mel_triangles(), power)
    return np.log(np.maximum(energies, np.finfo(np.float32).eps))
