"""Real weights where the hub's cache already holds them, and otherwise random ones of the same layout."""

from pathlib import Path

from momentgraph.extractors.catalogue import EXTRACTORS
from momentgraph.extractors.settings import HubSource

SUFFIXES = {"imagebind": ".pth", "i3d": ".pt"}


def cached_file(name, file):
    """A file of an extractor's default model, if it needs no download."""
    from huggingface_hub import try_to_load_from_cache

    settings = EXTRACTORS[name]()
    revision = settings.pinned_revisions.get(settings.weights)
    found = try_to_load_from_cache(settings.weights, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def find_weights(bench, name):
    """Their path, and whether they are "real" or "random"."""
    if not bench.is_tiny and (real := _real(name)):
        return real, "real"
    return bench.kept(name + SUFFIXES.get(name, ""), _save_random, name, not bench.is_tiny), "random"


def _real(name):
    if not isinstance(settings := EXTRACTORS[name](), HubSource):
        return Path(settings.weights) if Path(settings.weights).exists() else None
    found = cached_file(name, "model.safetensors") or cached_file(name, "pytorch_model.bin")
    return found and found.parent


def _save_random(path, name, full_size):
    from support import hub_models
    from support.i3d import save_random_i3d
    from support.imagebind_checkpoint import save_random_checkpoint

    match name:
        case "imagebind":
            return save_random_checkpoint(path, full_size=full_size)
        case "i3d":
            return save_random_i3d(path)
        case "clip":
            return hub_models.save_clip(path, full_size=full_size)
    getattr(hub_models, f"save_{name}")(path)
    return _enlarge(path, name) if full_size else path


def _enlarge(folder, name):
    """Replace a tiny model, but not its tokenizer, by one of transformers' default size: the published."""
    import json

    import transformers as library

    from support.hub_models import _save

    preprocessing = json.loads((folder / "preprocessor_config.json").read_text())
    match name:
        case "xclip":
            model, size = library.XCLIPModel(library.XCLIPConfig()), {"size": 224}
        case "siglip2":
            model = library.SiglipModel(library.SiglipConfig(text_config={"vocab_size": 259}))
            size = {"size": {"height": 224, "width": 224}}
        case "clap":
            model, size = library.ClapModel(library.ClapConfig()), {}
        case "detr":
            model = library.DetrForObjectDetection(library.DetrConfig(num_labels=91))
            size = {"size": {"shortest_edge": 800, "longest_edge": 1333}}
    return _save(model, folder, preprocessing | size)
