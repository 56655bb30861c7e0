"""What it costs the host to build a batch of 32, on generated features of the benchmarks' widths.

python -m benchmarks.streaming
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import generated
from benchmarks.speed.sides import elsewhere
from benchmarks.speed.training import open_training
from momentgraph.tasks.loading import FeatureCache

EXAMPLES, BATCH = 640, 32
CASES = {
    "`hschg`, clips of 10 s": ("hschg", generated.write_events, ()),
    "`visa`, videos of 30 s": ("visa", generated.write_grounding, (30,)),
    "`visa-plus`, videos of 30 s": ("visa-plus", generated.write_grounding, (30, None, "visa-plus")),
}


def measure(folder, name):
    """CPU milliseconds for a batch in the second epoch, from host memory and from the store."""
    _, loader = open_training(folder, name)
    for host_bytes in (2**31, 0):
        loader.cache = FeatureCache(0, host_bytes)
        for _ in range(2):
            started = time.process_time()
            count = sum(1 for _ in loader.shuffled(BATCH, None))
        yield f"{1000 * (time.process_time() - started) / count:.1f}"


def row(folder, name):
    return " | ".join(measure(folder, name))


def main():
    print("| Batch | From host memory, ms | From the store, ms |\n|---|--:|--:|")
    for label, (name, write, arguments) in CASES.items():
        with TemporaryDirectory() as folder:
            print(f"| {label} | {elsewhere(row, write(Path(folder), EXAMPLES, *arguments), name)} |")


if __name__ == "__main__":
    main()
