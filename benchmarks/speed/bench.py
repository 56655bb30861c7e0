"""What the features share: the machine, the sizes and the scratch folder."""

import os
import shutil
from functools import cached_property
from pathlib import Path

import momentgraph
from benchmarks.speed.sides import elsewhere
from momentgraph.utils.files import cache_folder


def machine():
    """The device, and the hardware in words."""
    import torch

    from momentgraph.utils.devices import pick_device

    device, threads = pick_device(), torch.get_num_threads()
    cpu = torch.cpu.get_capabilities()["cpu_name"] if hasattr(torch.cpu, "get_capabilities") else "a CPU"
    units = {"AMX": torch.cpu._is_amx_tile_supported(), "AVX-512 BF16": torch.cpu._is_avx512_bf16_supported()}
    unit = next((f" with {name}" for name, is_there in units.items() if is_there), "")
    gpu = f"{torch.cuda.get_device_name(device)}, " if device.type == "cuda" else ""
    return str(
        device
    ), f"{gpu}{cpu}{unit}, {threads} thread{'s' * (threads > 1)}, PyTorch {torch.__version__}"


class Bench:
    def __init__(self, scratch, is_tiny, videos=None, data=None):
        self.is_tiny, self.data = is_tiny, data
        self.scratch = scratch / "tiny" if is_tiny else scratch
        self.videos = videos.resolve() if videos else data and data / "av_clips"
        self.cache = self.scratch / "speed-cache"

    @cached_property
    def _machine(self):
        return elsewhere(machine)

    @property
    def device(self):
        return self._machine[0]

    @property
    def is_gpu(self):
        return self.device != "cpu"

    @property
    def caption(self):
        return f"Measured on {self._machine[1]}{', with tiny models and inputs' * self.is_tiny}."

    def size(self, cpu, gpu, tiny):
        return tiny if self.is_tiny else gpu if self.is_gpu else cpu

    def for_commands(self, sizes):
        """On a GPU, a small input would time nothing but the start of a process."""
        return sizes[-1:] if self.is_gpu else sizes

    def set_environment(self):
        """A cache of our own that finds spaCy's models, with no hub and no cluster."""
        self.cache.mkdir(parents=True, exist_ok=True)
        (self.cache / "spacy").unlink(missing_ok=True)
        (self.cache / "spacy").symlink_to(cache_folder().absolute() / "spacy")
        # Stages run in another folder, where a relative path to an uninstalled package would fail.
        paths = [str(Path(momentgraph.__file__).resolve().parents[1]), os.environ.get("PYTHONPATH")]
        os.environ.pop("MOMENTGRAPH_CLUSTER", None)
        os.environ.update(
            MOMENTGRAPH_CACHE=str(self.cache),
            HF_HUB_OFFLINE="1",
            HF_HUB_DISABLE_PROGRESS_BARS="1",
            DVC_NO_ANALYTICS="1",
            PYTHONPATH=os.pathsep.join(filter(None, paths)),
        )

    def forget(self):
        """Everything that a run could reuse, except the hashes and the verdicts on precision."""
        for name in ("features", "training"):
            shutil.rmtree(self.cache / name, ignore_errors=True)

    def fresh(self, name):
        folder = self.scratch / "speed-work" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def kept(self, name, make, *arguments):
        """A file or folder that `make(path, ...)` writes, in a process of its own, unless it is there."""
        if not (path := self.scratch / name).exists():
            partial = elsewhere(make, self.fresh("making") / name, *arguments)
            partial.rename(path)
        return path
