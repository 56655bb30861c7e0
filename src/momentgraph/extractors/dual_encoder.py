"""Any dual encoder in transformers: a picture, a clip or a sound, and text, in one space.

The checkpoint's own processor prepares each row, and the library's own model encodes it.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.extractors.base import Extractor, Pictures, Sound, Text, TextTooLongError, Tower
from momentgraph.extractors.catalogue import DualEncoderSettings
from momentgraph.extractors.common.checkpoints import load_preprocessor, load_pretrained, read_tensors
from momentgraph.utils.errors import InputError

Inputs = Mapping[str, Tensor]
Encode = Callable[[Any, str, Inputs], Tensor]  # from a model, a modality and a batch, to (batch, width)

USUAL_FRAMES = 8
SIZE_BYTES = 8
QWEN_INSTRUCTION = "Represent the user's input."
QWEN_CONTEXT, QWEN_FRAME_PIXELS = 8192, 768 * 32 * 32  # its makers' limits


def _pack(inputs: Inputs) -> NDArray[np.uint8]:
    """Write a processor's tensors as one row of bytes, which starts with their number."""
    data = save({name: value.contiguous() for name, value in inputs.items()})
    return np.frombuffer(len(data).to_bytes(SIZE_BYTES, "little") + data, np.uint8)


def _unpack(row: NDArray[np.uint8]) -> Inputs:
    size = int.from_bytes(row[:SIZE_BYTES].tobytes(), "little")
    return load(row[SIZE_BYTES : SIZE_BYTES + size].tobytes())


def _features(model: Any, modality: str, inputs: Inputs) -> Tensor:
    method = getattr(model, f"get_{modality}_features")
    names = inspect.signature(method).parameters
    vectors: Tensor = method(**{name: inputs[name] for name in inputs if name in names}).pooler_output
    return vectors[:, 0] if vectors.ndim == 3 else vectors


def _perception_features(model: Any, modality: str, inputs: Inputs) -> Tensor:
    """Encode with Perception Encoder, which has one head for text about video and one for text about sound.

    In the audio-video model each pair of modalities gets a third of the vector, and each modality leaves the
    other pair's third at zero. So all three share one space, in which each cosine is half of its pair's.
    """
    parts = {own: getattr(model, f"{own}_model", model) for own in ("video", "audio")}
    parts = {own: part for own, part in parts.items() if hasattr(part, f"{own}_head")}
    if modality == "text":
        first = model.text_model(inputs["input_ids"], output_hidden_states=True).hidden_states[-1][:, 0]
        heads = [getattr(part, f"text_{own}_head")(first) for own, part in parts.items()]
        thirds = [torch.zeros_like(heads[0]), *heads]
    else:
        part = parts[modality]
        vectors = getattr(part, f"{modality}_head")(
            getattr(part, f"{modality}_encoder")(**inputs).pooler_output
        )
        thirds = [vectors, *(vectors * (own == modality) for own in parts)]
    if len(parts) == 1:
        return thirds[1]
    return torch.cat([functional.normalize(third.float(), dim=-1) for third in thirds], dim=-1)


def _last_token(model: Any, modality: str, inputs: Inputs) -> Tensor:
    vectors: Tensor = model.base_model(**inputs).last_hidden_state[:, -1]
    return vectors


class Side(nn.Module):
    """One modality of a model, from packed rows to unit vectors."""

    needs_plain_layers = True

    def __init__(self, model: nn.Module, modality: str, encode: Encode) -> None:
        super().__init__()
        self.model, self.modality, self.encode = model, modality, encode

    def forward(self, packed: Tensor) -> Tensor:
        rows = [_unpack(row) for row in packed.cpu().numpy()]
        inputs = {name: torch.cat([row[name] for row in rows]).to(packed.device) for name in rows[0]}
        return functional.normalize(self.encode(self.model, self.modality, inputs).float(), dim=-1)


class DualEncoder(Extractor[DualEncoderSettings]):
    def tower(self, role: str) -> Tower:
        modality = "text" if role == "text" else self.settings.modality(role)
        build = partial(self._network, modality)
        match modality:
            case "text":  # one at a time, since the models differ in how they treat padding
                return Tower(Text(), self._text, build)
            case "image":
                return Tower(Pictures(), self._picture, build, cpu_batch=4, gpu_batch=64)
            case "video":  # one at a time, since a clip may keep its shape
                return Tower(Pictures(self._frame_count()), self._clip, build)
        listener = self._processor.feature_extractor
        if self.settings.step_seconds > (longest := getattr(listener, "max_length_s", np.inf)):
            raise InputError(
                f"{self.settings.weights} hears {longest} s at a time; set step_seconds to that or less"
            )
        return Tower(Sound(listener.sampling_rate), self._sound, build, cpu_batch=2, gpu_batch=32)

    @cached_property
    def _processor(self) -> Any:
        return load_preprocessor("AutoProcessor", self.settings)

    @cached_property
    def _config(self) -> Any:
        return load_preprocessor("AutoConfig", self.settings)

    @property
    def _is_qwen(self) -> bool:
        return bool(self._config.model_type == "qwen3_vl")

    def _network(self, modality: str) -> nn.Module:
        if self._is_qwen:
            has_head = "lm_head.weight" in read_tensors(self.settings)
            model = load_pretrained("AutoModelForImageTextToText" if has_head else "AutoModel", self.settings)
            return Side(model, modality, _last_token)
        encode = _perception_features if self._config.model_type.startswith("pe_") else _features
        return Side(load_pretrained("AutoModel", self.settings), modality, encode)

    def _frame_count(self) -> int:
        trained = getattr(getattr(self._config, "vision_config", None), "num_frames", None)
        if trained and self.settings.frames not in (None, trained):
            raise InputError(f"{self.settings.weights} reads {trained} frames at a time; remove `frames`")
        return trained or self.settings.frames or USUAL_FRAMES

    def _text(self, text: str) -> NDArray[np.uint8]:
        positions = QWEN_CONTEXT if self._is_qwen else self._config.text_config.max_position_embeddings
        context = min(positions, self._processor.tokenizer.model_max_length)
        options = {"truncation": False, "return_tensors": "pt"}
        if self._is_qwen:
            inputs = self._processor.tokenizer([self._chat({"type": "text", "text": text})], **options)
        elif self._config.model_type.startswith("siglip"):  # whose processors leave this to their callers
            inputs = self._processor(text=[text.lower()], padding="max_length", max_length=context, **options)
        else:
            inputs = self._processor(text=[text], **options)
        if inputs["input_ids"].shape[1] > context:
            raise TextTooLongError(f"the text has more than {context} tokens")
        return _pack(inputs)

    def _picture(self, frames: list[Image.Image]) -> NDArray[np.uint8]:
        return _pack(self._processor.image_processor(frames, return_tensors="pt"))

    def _clip(self, frames: list[Image.Image]) -> NDArray[np.uint8]:
        options: dict[str, Any] = {"do_sample_frames": False, "return_tensors": "pt"}
        if self._is_qwen:
            count = len(frames)
            timing = {"total_num_frames": count, "fps": count / self.settings.step_seconds}
            options |= {
                "text": [self._chat({"type": "video"})],
                "video_metadata": [timing | {"frames_indices": list(range(count))}],
                "size": {"shortest_edge": 4096, "longest_edge": count * QWEN_FRAME_PIXELS},
            }
        return _pack(self._processor(videos=[frames], **options))

    def _sound(self, samples: NDArray[np.float32]) -> NDArray[np.uint8]:
        listener = self._processor.feature_extractor
        return _pack(listener(samples, sampling_rate=listener.sampling_rate, return_tensors="pt"))

    def _chat(self, content: dict[str, str]) -> str:
        turns = {"system": {"type": "text", "text": QWEN_INSTRUCTION}, "user": content}
        messages = [{"role": role, "content": [said]} for role, said in turns.items()]
        return str(self._processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))
