"""X-CLIP (Ni et al., 2022), one vector for each frame: these match sentences better than its pooled one."""

from momentgraph.extractors.clip import Clip, MessageBlock


class XClip(Clip):
    vision_block = MessageBlock
