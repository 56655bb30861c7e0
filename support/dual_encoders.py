"""Small random dual encoders of the published layouts, each with its processor."""

from string import ascii_lowercase

import torch
import transformers as library
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from support.hub_models import TINY

SPECIAL = ["<pad>", "</s>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
TEXT = TINY | {"vocab_size": 262, "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": None}
CHAT = (
    "{% for m in messages %}{{ m.role }}:{% for c in m.content %}"
    "{{ c.text if c.type == 'text' else '<|vision_start|><|video_pad|><|vision_end|>' }}"
    "{% endfor %};{% endfor %}assistant:"
)


def _tokenizer(**options):
    symbols = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({symbol: number for number, symbol in enumerate(symbols)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    core.add_special_tokens(SPECIAL)
    return library.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", **options)


def _naflex():
    config = library.Siglip2Config(text_config=TEXT, vision_config=TINY)
    symbols = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "\u2581", *ascii_lowercase]
    tokenizer = library.Siglip2Tokenizer(
        {symbol: n for n, symbol in enumerate(symbols)}, [], add_eos_token=True
    )
    return library.Siglip2Model(config), library.Siglip2Processor(library.Siglip2ImageProcessor(), tokenizer)


def _videoprism():
    vision = TINY | {
        "num_frames": 4,
        "image_size": 36,
        "num_spatial_layers": 1,
        "num_temporal_layers": 1,
        "num_auxiliary_layers": 1,
    }
    model = library.VideoPrismClipModel(library.VideoPrismConfig(text_config=TEXT, vision_config=vision))
    sees = library.LlavaOnevisionVideoProcessor(size={"height": 36, "width": 36}, do_normalize=False)
    return model, library.VideoPrismProcessor(sees, _tokenizer())


def _perception(kind):
    trunk = TINY | {"head_dim": 16}
    sound = trunk | {"dac_config": {"encoder_hidden_size": 2, "codebook_dim": 8}}
    video = trunk | {
        "vision_config": {"model_type": "timm_wrapper", "architecture": "test_vit", "num_classes": 16}
    }
    text = TEXT | {"model_type": "modernbert", "cls_token_id": 1, "sep_token_id": 1}
    hears, sees = (
        library.PeAudioFeatureExtractor(),
        library.PeVideoVideoProcessor(do_resize=True, size={"height": 160, "width": 160}, do_rescale=True),
    )
    if kind == "audio":
        config = library.PeAudioConfig(text_config=text, audio_config=sound)
        return library.PeAudioModel(config), library.PeAudioProcessor(hears, _tokenizer())
    both = trunk | {"audio_config": sound, "video_config": video}
    config = library.PeAudioVideoConfig(text_config=text, audio_video_config=both)
    return library.PeAudioVideoModel(config), library.PeAudioVideoProcessor(hears, sees, _tokenizer())


def _qwen():
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2, "out_hidden_size": 32}
    config = library.Qwen3VLConfig(
        text_config=TEXT | {"num_key_value_heads": 2, "head_dim": 16, "rope_parameters": rope},
        vision_config=vision | {"deepstack_visual_indexes": [0]},
        **{
            f"{name}_token_id": n
            for n, name in enumerate(["vision_start", "vision_end", "image", "video"], 2)
        },
    )
    parts = library.Qwen2VLImageProcessor(patch_size=16), _tokenizer(), library.Qwen3VLVideoProcessor()
    return library.Qwen3VLForConditionalGeneration(config), library.Qwen3VLProcessor(
        *parts, chat_template=CHAT
    )


LAYOUTS = {
    "siglip2-naflex": _naflex,
    "videoprism": _videoprism,
    "pe-av": lambda: _perception("audio-video"),
    "pe-a": lambda: _perception("audio"),
    "qwen3-vl-embedding": _qwen,
}


def save_dual_encoder(parent, layout):
    """Save one in `parent / layout`. Gives the folder, the model and the processor."""
    torch.manual_seed(0)
    model, processor = LAYOUTS[layout]()
    with torch.no_grad():
        for values in model.parameters():
            values += torch.randn_like(values) * (values[0].numel() ** -0.5 if values.ndim > 1 else 0.1)
    model.save_pretrained(parent / layout)
    processor.save_pretrained(parent / layout)
    return parent / layout, model.eval(), processor
