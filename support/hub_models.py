"""Small random models, saved in the model hub's layout."""

import json

import torch

CLIP_PIXELS = {"image_mean": [0.48, 0.46, 0.41], "image_std": [0.27, 0.26, 0.28], "resample": 2}
TINY = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}


def _save(model, folder, preprocessing):
    with torch.no_grad():
        for name, values in model.state_dict().items():
            if values.is_floating_point():
                noise = torch.randn_like(values) * (0.1 if values.ndim < 2 else values[0].numel() ** -0.5)
                values.copy_(1 + noise if values.ndim == 1 and name.endswith(("weight", "var")) else noise)
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return folder


def _save_byte_tokenizer(folder, start=256, end=257):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    symbols = [*letters, "<|startoftext|>", "<|endoftext|>"] if start else ["<s>", "<pad>", "</s>", *letters]
    tokenizer = Tokenizer(models.BPE({symbol: number for number, symbol in enumerate(symbols)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing((symbols[end], end), (symbols[start], start))
    tokenizer.save(str(folder / "tokenizer.json"))


def save_xclip(folder, seed=0):
    from transformers import XCLIPConfig, XCLIPModel

    torch.manual_seed(seed)
    vision = TINY | {"image_size": 64, "mit_hidden_size": 16, "mit_intermediate_size": 16}
    config = XCLIPConfig(text_config=TINY | {"vocab_size": 258}, vision_config=vision, projection_dim=16)
    _save(XCLIPModel(config), folder, CLIP_PIXELS | {"size": 64})
    _save_byte_tokenizer(folder)
    return folder


def save_clip(folder, *, full_size=False):
    """At full size, the shape of ViT-B/32."""
    from transformers import CLIPConfig, CLIPModel

    torch.manual_seed(0)
    vision, side = ({}, 224) if full_size else (TINY | {"image_size": 64}, 64)
    text = TINY | {"vocab_size": 258, "bos_token_id": 256, "eos_token_id": 257}
    sizes = {"size": {"shortest_edge": side}, "crop_size": {"height": side, "width": side}, "resample": 3}
    config = CLIPConfig(text_config=text, vision_config=vision, projection_dim=512 if full_size else 16)
    _save(CLIPModel(config), folder, CLIP_PIXELS | sizes | {"image_processor_type": "CLIPImageProcessor"})
    _save_byte_tokenizer(folder)
    return folder


def save_siglip2(folder):
    from tokenizers import Tokenizer, processors
    from transformers import SiglipConfig, SiglipModel

    torch.manual_seed(0)
    text = TINY | {"vocab_size": 259, "bos_token_id": None, "eos_token_id": 2, "pad_token_id": 0}
    config = SiglipConfig(text_config=text, vision_config=TINY | {"image_size": 64})
    pixels = {"size": {"height": 64, "width": 64}, "image_processor_type": "SiglipImageProcessor"}
    _save(SiglipModel(config), folder, CLIP_PIXELS | pixels)
    _save_byte_tokenizer(folder, start=0, end=2)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 2)])
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def save_clap(folder, *, fused=False):
    from transformers import ClapConfig, ClapFeatureExtractor, ClapModel

    torch.manual_seed(0)
    audio = {
        "depths": [1] * 4,
        "num_attention_heads": [1] * 4,
        "patch_embeds_hidden_size": 8,
        "hidden_size": 64,
    }
    config = ClapConfig(
        text_config=TINY | {"vocab_size": 259},
        audio_config=audio | {"enable_fusion": fused},
        projection_dim=24,
    )
    _save(ClapModel(config), folder, {})
    ClapFeatureExtractor(truncation="fusion" if fused else "rand_trunc").save_pretrained(folder)
    _save_byte_tokenizer(folder, start=0, end=2)
    return folder


def save_sentence_transformer(folder, pooling=None):
    """A BERT with a pooling and a dense layer, 16 wide, in sentence-transformers' layout."""
    from safetensors.torch import save_file
    from transformers import BertConfig, BertModel

    torch.manual_seed(0)
    _save(BertModel(BertConfig(**TINY, vocab_size=259, max_position_embeddings=62)), folder, {})
    _save_byte_tokenizer(folder, start=0, end=2)
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Dense": "2_Dense"}
    files = {
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<pad>"},
        "modules.json": [{"path": p, "type": f"sentence_transformers.models.{k}"} for k, p in paths.items()],
        "sentence_bert_config.json": {"max_seq_length": 62, "do_lower_case": True},
        "1_Pooling/config.json": pooling
        or {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True},
        "2_Dense/config.json": {
            "in_features": 32,
            "out_features": 16,
            "activation_function": "torch.nn.Tanh",
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    dense = {"linear.weight": torch.randn(16, 32) / 6, "linear.bias": torch.randn(16) / 6}
    save_file(dense, folder / "2_Dense" / "model.safetensors")
    return folder


def save_detr(folder, seed=0):
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    torch.manual_seed(seed)
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[16] * 4, depths=[1] * 4, out_features=["stage4"])
    sizes = {
        f"{part}_{key}": n for part in ("encoder", "decoder") for key, n in (("layers", 1), ("ffn_dim", 32))
    }
    labels = dict(enumerate(["N/A", "person", "dog", "traffic light"]))
    config = DetrConfig(backbone_config=backbone, d_model=32, num_queries=5, id2label=labels, **sizes)
    size = {"shortest_edge": 96, "longest_edge": 160}
    return _save(
        DetrForObjectDetection(config), folder, {"image_processor_type": "DetrImageProcessor", "size": size}
    )
