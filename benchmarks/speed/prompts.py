"""ImageBind's text tower on the prompts of a list of classes, beside its package."""

from itertools import product

from benchmarks.speed import workspace
from benchmarks.speed.encoders import settle_precision
from benchmarks.speed.products import Limit
from benchmarks.speed.sides import Peer, Side, Unavailable, elsewhere, scaled
from benchmarks.speed.table import Row, counted, lowest_cosine
from benchmarks.speed.weights import cached_file, find_weights
from momentgraph.extractors.catalogue import ImageBindSettings

TOKEN_FLOPS = 2 * 24 * 12 * 1024**2  # 24 blocks, each with 12 x 1024 x 1024 weights
SUBJECTS = ("dog", "church bell", "tall man", "race car", "young woman", "crowd", "parrot", "old engine")
ACTIONS = ("ringing", "barking", "playing electric guitar", "singing", "passing by", "laughing", "starting")
PLACES = ("", " indoors", " at night", " in the rain", " on a stage")
CLASSES = [f"{who} {does}{where}" for where, does, who in product(PLACES, ACTIONS, SUBJECTS)]
OV_AVEBENCH_CLASSES = 67
PACKAGE = "benchmarks.speed.package:on_prompts"


def _prepare(weights, class_counts):
    from momentgraph.tasks.events.examples import prompt_texts

    return settle_precision("imagebind", weights, "text"), [prompt_texts(CLASSES[:n]) for n in class_counts]


def _ours(weights):
    from momentgraph.extractors.common.encoder import Encoder

    encoder = Encoder(ImageBindSettings(weights=str(weights)), "text")

    def encode(prompts):
        vectors = encoder.encode_texts(prompts)
        return lambda: (vectors, sum(len(encoder.tower.prepare(prompt)) for prompt in prompts))

    return encode


def _embed_stage(bench, weights, classes):
    folder = bench.fresh("workspace")
    events = [(number, 0, 1, name, 10) for number, name in enumerate(classes)]
    table = workspace.write_table(folder, ("video", "start", "end", "label", "duration"), events)
    features = workspace.IMPORTED | {"text": "imagebind"}
    dataset = {"annotations": table, "visual": "features", "audio": "features"}
    extractors = {"imagebind": {"weights": str(weights)}, "features": features}
    workspace.write_params(folder, "events", ["background"], dataset, extractors=extractors)
    workspace.stage(folder, "prepare")
    return lambda: workspace.stage(folder, "embed", "visual")


def rows(bench):
    if not cached_file("xclip", "tokenizer.json"):
        raise Unavailable("its vocabulary comes with X-CLIP, which is not in the hub's cache")
    weights, kind = find_weights(bench, "imagebind")
    counts = (2, 4) if bench.is_tiny else (OV_AVEBENCH_CLASSES, len(CLASSES))
    dtype, inputs = elsewhere(_prepare, weights, counts)
    part, stages = bench.size(cpu=16, gpu=counts[0], tiny=2), []
    yield f"Generated class names, {kind} weights, {dtype}, {TOKEN_FLOPS / 1e9:.2g} GFLOP a token."
    with Limit(bench, dtype) as limit:
        with (
            Side(_ours, weights, warm_up=(inputs[0],)) as ours,
            Peer("package", PACKAGE, weights, bench.device, CLASSES[:part], warm_up=(1,)) as peer,
        ):
            yield from peer.notes
            sample = peer(part)
            for count, prompts in zip(counts, inputs, strict=True):
                timing, rate = limit.around(ours, prompts)
                (vectors, tokens), theirs = timing.result, scaled(sample, len(prompts) / part)
                cosine = lowest_cosine([vectors[:part]], sample and sample.result)
                size, flops = counted(len(prompts), "prompt"), tokens * TOKEN_FLOPS
                yield Row(size, "Python", timing, peer.name, theirs, cosine, flops, rate)
                stages.append((count, size, peer.as_script(theirs), flops))
        for count, size, script, flops in bench.for_commands(stages):
            bench.forget()
            timing, rate = limit.around(_embed_stage(bench, weights, CLASSES[:count]))
            yield Row(size, "stage", timing, peer.name, script, "", flops, rate)
