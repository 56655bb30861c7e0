"""Random checkpoints in ImageBind's published layout. A test checks the layout against the package."""

import math

import torch


def layout(full_size):
    """Each key of the three towers, with its shape."""
    towers = {"vision": (1280, 32), "audio": (768, 12), "text": (1024, 24)}
    output = 1024 if full_size else 32
    shapes = {}
    for name, size in towers.items():
        width, depth = size if full_size else (48, 2)
        head = ("proj.0", "proj.1") if name == "text" else ("0", "2")
        parts = {
            "preprocessors": _preprocessor(name, width),
            "trunks": {f"blocks.{i}.{k}": v for i in range(depth) for k, v in _block(name, width).items()},
            "heads": _affine(head[0], width) | {f"{head[1]}.weight": (output, width)},
            "postprocessors": {} if name == "vision" else {"1.log_logit_scale": ()},
        }
        if name == "vision":
            parts["trunks"] |= _affine("pre_transformer_layer.0", width)
        shapes |= {f"modality_{part}.{name}.{k}": v for part, keys in parts.items() for k, v in keys.items()}
    return shapes


def _affine(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _preprocessor(name, width):
    if name == "text":
        return {"pos_embed": (1, 77, width), "mask": (77, 77), "token_embedding.weight": (49408, width)}
    positions = (1, 257 if name == "vision" else 229, width)
    shared = {"cls_token": (1, 1, width), "pos_embedding_helper.pos_embed": positions}
    if name == "vision":
        return shared | {"rgbt_stem.proj.1.weight": (width, 3, 2, 14, 14)}
    return shared | {"rgbt_stem.proj.weight": (width, 1, 16, 16)} | _affine("rgbt_stem.norm_layer", width)


def _block(name, width):
    shapes = {"attn.in_proj_weight": (3 * width, width), "attn.in_proj_bias": (3 * width,)}
    shapes |= _affine("attn.out_proj", width, width) | _affine("norm_1", width) | _affine("norm_2", width)
    shapes |= _affine("mlp.fc1", 4 * width, width) | _affine("mlp.fc2", width, 4 * width)
    return shapes | ({"attn.bias_k": (1, 1, width), "attn.bias_v": (1, 1, width)} if name == "audio" else {})


def random_state(shapes, seed=0):
    """Norms and biases are random too, since their usual ones and zeros would hide a wrong mapping."""
    generator = torch.Generator().manual_seed(seed)
    state = {}
    for key, shape in shapes.items():
        values = torch.empty(shape).uniform_(-(3**0.5), 3**0.5, generator=generator)
        if key.endswith(".mask"):
            values = torch.full(shape, -math.inf).triu(1)
        elif len(shape) == 1:
            values = 1 + 0.2 * values if key.endswith("weight") else 0.1 * values
        elif key.endswith("weight") and "token_embedding" not in key:
            values /= math.prod(shape[1:]) ** 0.5
        state[key] = values
    return state


def save_random_checkpoint(path, *, full_size, seed=0):
    torch.save(random_state(layout(full_size), seed), path)
    return path
