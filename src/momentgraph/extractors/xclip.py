"""X-CLIP (Ni et al., 2022), one vector for each frame: these match sentences better than its pooled one."""

from typing import Any

from momentgraph.extractors.clip import Clip


class XClip(Clip):
    model_class = "XCLIPModel"

    def load(self) -> Any:
        model = super().load()
        # Each frame is a still clip. Eight equal frames exchange equal messages, so one gives their result.
        for layer in model.vision_model.encoder.layers:
            layer.num_frames = 1
        return model
