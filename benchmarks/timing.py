"""What every benchmark shares: a clock, the machine's name and a table."""

import os
import time

import torch


def timed(work):
    """Seconds and result."""
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def machine(device):
    cpu = torch.cpu.get_capabilities()["cpu_name"] if hasattr(torch.cpu, "get_capabilities") else "CPU"
    gpu = f"{torch.cuda.get_device_name(device)}, " if device.type == "cuda" else ""
    return f"{gpu}{cpu}, {os.cpu_count()} cores, PyTorch {torch.__version__}"


def print_comparison(peer, rows):
    """`rows` maps each case to our seconds and the peer's."""
    print(f"\n| Case | momentgraph, s | {peer}, s | Speed-up |\n| --- | ---: | ---: | ---: |")
    for case, (ours, theirs) in rows.items():
        print(f"| {case} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f} |")
