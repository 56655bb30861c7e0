"""The Visual Genome detector on detectron2. It runs as a script in detectron2's own environment.

Arrays pass over the standard streams: one answer to the start, then class scores for each picture.
"""

import io
import json
import os
import sys
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import NDArray

CLASSES = 1600
CONFIGURATION = {
    "MODEL.RESNETS.DEPTH": 101,
    "MODEL.PIXEL_MEAN": [102.9801, 115.9465, 122.7717],
    "MODEL.ANCHOR_GENERATOR.SIZES": [[64, 128, 256, 512]],
    "MODEL.RPN.CONV_DIMS": [512],
    "MODEL.RPN.PRE_NMS_TOPK_TEST": 6000,
    "MODEL.ROI_HEADS.NAME": "Res5ROIHeads",
    "MODEL.ROI_HEADS.NUM_CLASSES": CLASSES,
    "MODEL.ROI_BOX_HEAD.POOLER_TYPE": "ROIPool",
}


def send(pipe: IO[bytes], array: NDArray) -> None:
    np.save(message := io.BytesIO(), array)
    pipe.write(message.tell().to_bytes(8, "little") + message.getvalue())
    pipe.flush()


def receive(pipe: IO[bytes]) -> NDArray | None:
    """The next array, or None once the other side has gone."""
    length = int.from_bytes(pipe.read(8), "little")
    return np.load(io.BytesIO(pipe.read(length))) if length else None


def build_model(device: str, proposals: int) -> Any:
    """R101-C4, with the two places where the Caffe original differs from detectron2's."""
    from detectron2.config import get_cfg
    from detectron2.modeling import build_model

    config = get_cfg()
    changes = CONFIGURATION | {"MODEL.DEVICE": device, "MODEL.RPN.POST_NMS_TOPK_TEST": proposals}
    config.merge_from_list([item for change in changes.items() for item in change])
    model = build_model(config).eval()
    # The stem's pool has no padding, and rounds up.
    model.backbone.stem.forward = lambda x: torch.max_pool2d(
        model.backbone.stem.conv1(x).relu_(), 3, 2, ceil_mode=True
    )
    # res5 keeps its resolution, and dilates instead.
    first = model.roi_heads.res5[0]
    first.conv1.stride = first.shortcut.stride = (1, 1)
    for block in model.roi_heads.res5:
        block.conv2.padding = block.conv2.dilation = (2, 2)
    return model


@torch.no_grad()
def class_scores(model: Any, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Each class's best score in an (H, W, 3) BGR picture. Suppressing overlaps could not change it."""
    images = model.preprocess_image([{"image": torch.from_numpy(pixels).permute(2, 0, 1).float()}])
    features = model.backbone(images.tensor)
    boxes = model.proposal_generator(images, features)[0][0].proposal_boxes
    best = torch.zeros(CLASSES, device=model.device)
    if len(boxes):
        regions = model.roi_heads._shared_roi_transform([features["res4"]], [boxes])
        logits, _ = model.roi_heads.box_predictor(regions.mean(dim=(2, 3)))
        best = logits.softmax(dim=1)[:, :CLASSES].amax(dim=0)  # background comes last
    return best.cpu().numpy()


def start(weights: str, device: str, proposals: int) -> tuple[Any, dict[str, Any]]:
    """Load the model, or else report what is wrong."""
    from detectron2 import _C

    if device != "cpu" and not (device.startswith("cuda") and torch.cuda.is_available() and _C.has_cuda()):
        return None, {"lacks_device": True}
    torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = True, False
    model = build_model(device, proposals)
    state = {key: torch.from_numpy(array) for key, array in np.load(weights).items()}
    wanted = model.state_dict()
    misfit = {
        "missing": [key for key in wanted if key not in state],
        "unexpected": [key for key in state if key not in wanted],
        "misshapen": [key for key in wanted if key in state and state[key].shape != wanted[key].shape],
    }
    if any(misfit.values()):
        return None, misfit
    model.load_state_dict(state)
    return model, {}


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not reach the pipe
    detector, report = start(sys.argv[1], sys.argv[2], int(sys.argv[3]))
    send(answers, np.array(json.dumps(report)))
    while detector and (picture := receive(sys.stdin.buffer)) is not None:
        send(answers, class_scores(detector, picture))
