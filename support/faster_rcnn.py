"""A random full-size checkpoint with the keys of py-bottom-up-attention's R101-C4."""

import pickle

import numpy as np

STAGES = {
    "backbone.res2": (64, 3),
    "backbone.res3": (128, 4),
    "backbone.res4": (256, 23),
    "roi_heads.res5": (512, 3),
}
HEADS = {
    "proposal_generator.rpn_head.conv": (512, 1024, 3, 3),
    "proposal_generator.rpn_head.objectness_logits": (12, 512, 1, 1),
    "proposal_generator.rpn_head.anchor_deltas": (48, 512, 1, 1),
    "roi_heads.box_predictor.cls_score": (1601, 2048),
    "roi_heads.box_predictor.bbox_pred": (6400, 2048),
    "roi_heads.box_predictor.fc_attr": (512, 2304),
    "roi_heads.box_predictor.attr_score": (401, 512),
}


def random_detector():
    random = np.random.default_rng(0)

    def normal(shape, scale):
        return random.standard_normal(shape, np.float32) * np.float32(scale)

    convolutions, inputs = {"backbone.stem.conv1": (64, 3, 7, 7)}, 64
    for stage, (width, depth) in STAGES.items():
        convolutions[f"{stage}.0.shortcut"] = (4 * width, inputs, 1, 1)
        for block in range(depth):
            shapes = (width, inputs, 1, 1), (width, width, 3, 3), (4 * width, width, 1, 1)
            convolutions |= {f"{stage}.{block}.conv{number}": shape for number, shape in enumerate(shapes, 1)}
            inputs = 4 * width
    state = {"roi_heads.box_predictor.cls_embedding.weight": normal((1601, 256), 1)}
    for name, shape in convolutions.items():
        # Small enough that pixel values of 255 and 33 residual sums stay near 1.
        gain = 0.02 if "stem" in name else 0.3 if name.endswith("conv3") else 1
        state[f"{name}.weight"] = normal(shape, gain * np.prod(shape[1:]) ** -0.5)
        state |= {f"{name}.norm.{key}": 1 + normal(shape[:1], 0.1) for key in ("weight", "running_var")}
        state |= {f"{name}.norm.{key}": normal(shape[:1], 0.1) for key in ("bias", "running_mean")}
    for name, shape in HEADS.items():
        gain = 0.1 if "deltas" in name else 1
        state[f"{name}.weight"] = normal(shape, gain * np.prod(shape[1:]) ** -0.5)
        state[f"{name}.bias"] = normal(shape[:1], 0.1)
    return state


def save_random_detector(path):
    path.write_bytes(pickle.dumps({"model": random_detector(), "__author__": "random"}, protocol=3))
    return path
