"""The first run on a lab's machine: its GPU, its driver and its CPU allowance."""

import os

import pytest
import torch

from momentgraph.utils import devices, threads
from momentgraph.utils.errors import InputError


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    """Put a stand-in on the path that lists one GPU."""
    monkeypatch.delenv("MOMENTGRAPH_DEVICE")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)

    def install(line):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{line}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return install


@pytest.mark.parametrize(
    ("gpu", "build"), [("NVIDIA A100, 535.104.05, 8.0", "cu126"), ("NVIDIA H100, 580.65.06, 9.0", "cu130")]
)
def test_a_gpu_that_pytorch_does_not_see_is_an_error_unless_the_cpu_is_asked_for(
    nvidia_smi, monkeypatch, gpu, build
):
    nvidia_smi(gpu)
    with pytest.raises(InputError, match=f"(?s){gpu[:11]}.*pip install .*/{build}$"):
        devices.pick_device()
    for name, value in (("MOMENTGRAPH_DEVICE", "cpu"), ("CUDA_VISIBLE_DEVICES", "")):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert devices.pick_device().type == "cpu"


def test_a_gpu_without_kernels_names_the_build_that_has_them(nvidia_smi, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    nvidia_smi("Tesla V100, 580.65.06, 7.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(InputError, match=r"(?s)V100.*no kernels.*/cu126$"):
        devices.pick_device()


def test_a_login_node_with_the_tool_but_no_gpu_uses_the_cpu_and_says_so_once(nvidia_smi, capsys):
    nvidia_smi("No devices were found")
    devices._announce.cache_clear()
    assert devices.pick_device() == devices.pick_device() == torch.device("cpu")
    assert capsys.readouterr().err.count("Device: cpu") == 1


@pytest.mark.parametrize(
    ("files", "slurm", "expected"),
    [
        ({"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, None, "2"),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, None, "1"),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, "6", "6"),
        ({"cpu.max": "max 100000"}, None, None),
    ],
)
def test_threads_keep_to_the_jobs_allowance(tmp_path, monkeypatch, files, slurm, expected):
    for name, text in (files | {"own": "0::/job/step\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "CGROUPS", tmp_path)
    monkeypatch.setattr(threads, "OWN_CGROUP", tmp_path / "own")
    monkeypatch.setattr(
        os, "environ", {"GOMP_SPINCOUNT": "7"} | ({"SLURM_CPUS_PER_TASK": slurm} if slurm else {})
    )
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    threads.share_the_cpu()
    assert (os.environ.get("OMP_NUM_THREADS"), os.environ["GOMP_SPINCOUNT"]) == (expected, "7")


@pytest.mark.parametrize(("running", "spins"), [(8, "3000"), (9, "300")])
def test_threads_hardly_spin_where_others_want_every_cpu(tmp_path, monkeypatch, running, spins):
    (load := tmp_path / "loadavg").write_text(
        f"30.00 30.00 30.00 {running}/900 4711\n"
    )  # it counts the reader
    monkeypatch.setattr(threads, "LOAD", load)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    threads.share_the_cpu()
    assert os.environ["GOMP_SPINCOUNT"] == spins
