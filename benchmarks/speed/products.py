"""The matrix-product limit: the best rate that this machine sustains at present."""

import math
import time
from functools import cache, partial

from benchmarks.speed.sides import Side

CPU_SHAPES = ((1024, 1024, 1024), (2048, 2048, 2048), (2560, 1280, 5120))  # rows, inputs, outputs
GPU_SHAPES = ((4096, 4096, 4096), (8192, 8192, 8192), (16384, 1280, 5120))
TRIAL_SHARE = 0.25  # of a measurement's time, for each way to multiply
STILL_FRESH_SECONDS = 0.5


def _gauge(device, seconds):
    import torch

    def products(dtype):
        for rows, inputs, outputs in CPU_SHAPES if device == "cpu" else GPU_SHAPES:
            x, weight = (torch.randn(count, inputs, dtype=dtype, device=device) for count in (rows, outputs))
            flops = 2 * rows * inputs * outputs
            yield partial(torch.mm, x, weight.T, out=x.new_empty(rows, outputs)), flops
            if device == "cpu" and torch.backends.mkldnn.is_available():
                packed = torch.ops.mkldnn._reorder_linear_weight(weight, rows)
                yield partial(torch.ops.mkldnn._linear_pointwise, x, packed, None, "none", [], ""), flops

    def rate(product, flops, seconds):
        product()[0, 0].item()
        calls, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < seconds:
            for _ in range(burst := 1 if device == "cpu" else 20):
                output = product()
            output[0, 0].item()  # waits for a GPU
            calls += burst
        return calls * flops / elapsed

    @cache
    def best(dtype):
        return max(products(getattr(torch, dtype)), key=lambda way: rate(*way, TRIAL_SHARE * seconds))

    return lambda dtype: rate(*best(dtype), seconds)


class Limit(Side):
    def __init__(self, bench, dtype):
        super().__init__(_gauge, bench.device, bench.size(cpu=1, gpu=1, tiny=0.02))
        self.dtype, self._taken = dtype, -math.inf

    def around(self, work, *arguments):
        """The work's result, and the mean FLOP/s just before and after it: a shared host's speed drifts."""
        before = self._latest if time.perf_counter() - self._taken < STILL_FRESH_SECONDS else self._measure()
        result = work(*arguments)
        return result, (before + self._measure()) / 2

    def _measure(self):
        self._latest, self._taken = self(self.dtype).result, time.perf_counter()
        return self._latest
