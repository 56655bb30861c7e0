"""The `imagebind` package, in float32 behind OV-AVEBench's preprocessing."""

import numpy as np
import torch

from support import imagebind_package as package

MODALITIES = ("vision", "audio")
TINY_BYTES = 1e8


def _embedder(weights, device):
    model = (package.load if weights.stat().st_size > TINY_BYTES else _load_tiny)(weights).to(device)
    return lambda modality, inputs: package.embed(model, modality, inputs).numpy()


def _load_tiny(weights):
    towers, sizes = (*MODALITIES, "text", "depth", "thermal", "imu"), {"embed_dim": 48, "num_blocks": 2}
    options = {f"{tower}_{key}": size for tower in towers for key, size in sizes.items()}
    model = package._models()[0].ImageBindModel(out_embed_dim=32, text_num_heads=16, **options)
    model.load_state_dict(torch.load(weights), strict=False)
    return model.eval()


def on_files(_name, weights, _step_seconds, device):
    embed = _embedder(weights, device)
    return lambda paths, seconds: [
        embed(modality, inputs[:seconds])
        for path in paths
        for modality, inputs in zip(MODALITIES, package.read_clip(path), strict=True)
    ]


def on_rows(weights, device, frames, sounds):
    embed = _embedder(weights, device)

    def encode(rows):
        pictures = torch.stack([package.PICTURE(frame) for (frame,) in frames[:rows]])
        spectrograms = package.spectrograms(torch.from_numpy(np.concatenate(sounds))[None], 16000)
        return [embed("vision", pictures), embed("audio", spectrograms[:rows])]

    return encode


def on_prompts(weights, device, prompts):
    embed = _embedder(weights, device)
    tokens = package.tokens(prompts)  # not timed, since the package reads its vocabulary again at each call
    return lambda count: [embed("text", tokens[:count])]
