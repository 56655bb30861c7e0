"""Event models on simulated features at OV-AVEBench's size. The last line printed is JSON.

python -m benchmarks.simulated_events [--world NAME] [--models NAME ...] [--epochs N]
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.event_comparison import MODELS, measure, print_scores
from benchmarks.event_simulator import WORLDS, annotations, simulated_task


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world", choices=WORLDS, default="calibrated")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--epochs", type=int, help="of fine-tuned and hschg, in place of the paper's ten")
    arguments = parser.parse_args()
    changes = {name: {"epochs": arguments.epochs} for name in ("fine-tuned", "hschg") if arguments.epochs}
    with TemporaryDirectory() as folder:
        task = simulated_task(WORLDS[arguments.world], annotations(), Path(folder))
        scores = measure(task, arguments.models, changes)
    print_scores(f"Simulated features, {arguments.world}", scores)
    print(json.dumps(scores))


if __name__ == "__main__":
    main()
