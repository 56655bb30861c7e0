"""The usual loop: one video at a time, through OpenCV, the library's own preprocessing and float32.

Each model becomes a function from a list of frames, or of sound windows, to their vectors.
"""

import math
from itertools import islice

import numpy as np
import torch
from PIL import Image

BATCH = {"detr": 1, "clap": 10}  # DETR takes one picture, as in its docs; the others take 32 frames
I3D_FRAMES, CLAP_RATE = 32, 48_000


def clip(weights, device):
    import transformers

    model = transformers.AutoModel.from_pretrained(weights).to(device)
    return picture_tower(model, weights)


def xclip(weights, device):
    import transformers

    return picture_tower(transformers.XCLIPModel.from_pretrained(weights).to(device), weights)


def siglip2(weights, device):
    import transformers

    model = transformers.SiglipModel.from_pretrained(weights).to(device)
    processor = transformers.AutoImageProcessor.from_pretrained(weights)
    return lambda frames: (
        model.get_image_features(**processor(frames, return_tensors="pt").to(device)).pooler_output
    )


def picture_tower(model, weights):
    from transformers import CLIPImageProcessor

    side = model.config.vision_config.image_size
    processor = CLIPImageProcessor.from_pretrained(weights, crop_size=side)
    # X-CLIP alone reads this. Its docs' groups of eight cost as much for each frame, and need padding.
    for layer in model.vision_model.encoder.layers:
        layer.num_frames = 1

    def encode(frames):
        pixels = processor(frames, return_tensors="pt")["pixel_values"].to(model.device)
        return model.visual_projection(model.vision_model(pixels).pooler_output)

    return encode


def i3d(weights, device):
    from torchvision import transforms

    from support.i3d import features_and_logits

    state = torch.load(weights, map_location=device)
    prepare = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()])

    def encode(frames):
        pixels = torch.stack([*map(prepare, frames)], dim=1)[None].to(device)
        return features_and_logits(state, 2 * pixels - 1)[0]

    return encode


def detr(weights, device):
    import transformers

    model = transformers.AutoModelForObjectDetection.from_pretrained(weights).to(device)
    processor = transformers.AutoImageProcessor.from_pretrained(weights)

    def encode(frames):
        return model(**processor(frames, return_tensors="pt").to(device)).logits.softmax(-1)[..., :-1].amax(1)

    return encode


def clap(weights, device):
    import transformers

    model = transformers.ClapModel.from_pretrained(weights).to(device)
    processor = transformers.ClapFeatureExtractor.from_pretrained(weights)

    def encode(windows):
        inputs = processor(windows, sampling_rate=CLAP_RATE, return_tensors="pt").to(device)
        return model.get_audio_features(**inputs).pooler_output

    return encode


MODELS = {"clip": clip, "xclip": xclip, "siglip2": siglip2, "i3d": i3d, "detr": detr, "clap": clap}


def opencv_frames(path, times):
    import cv2

    capture, position, frame = cv2.VideoCapture(str(path)), -1, None
    rate = capture.get(cv2.CAP_PROP_FPS)
    for time in times:
        while position < int((time + 6e-4) * rate) and (found := capture.read())[0]:
            position, frame = position + 1, found[1]
        yield Image.fromarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))


def sound_windows(path, seconds):
    import av
    import torchaudio

    with av.open(path) as container:
        blocks = [torch.from_numpy(frame.to_ndarray()) for frame in container.decode(audio=0)]
        rate = container.streams.audio[0].codec_context.rate
    samples = torchaudio.functional.resample(torch.cat(blocks, dim=1).mean(dim=0), rate, CLAP_RATE)
    filled = torch.nn.functional.pad(samples, (0, seconds * CLAP_RATE - len(samples)))
    return iter(filled.view(seconds, CLAP_RATE).numpy())


@torch.no_grad()
def in_batches(encode, items, size=32):
    outputs = []
    while batch := list(islice(items, size)):
        outputs.append(encode(batch).cpu())
    return torch.cat(outputs).numpy()


def on_files(name, weights, step_seconds, device):
    encode, frames = MODELS[name](weights, device), I3D_FRAMES if name == "i3d" else 1

    def read(path, seconds):
        if name == "clap":
            return sound_windows(path, seconds)
        count = math.ceil(seconds / step_seconds) * frames
        return opencv_frames(path, (np.arange(count) + 0.5) * step_seconds / frames)

    return lambda paths, seconds: [in_batches(encode, read(p, seconds), BATCH.get(name, 32)) for p in paths]


def on_questions(weights, device):
    """It keeps each video's frame vectors, and answers with the best second."""
    from transformers import PreTrainedTokenizerFast, XCLIPModel

    model = XCLIPModel.from_pretrained(weights).to(device)
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(weights / "tokenizer.json"))
    encode, watched = picture_tower(model, weights), {}

    @torch.no_grad()
    def ask(video, seconds, sentence):
        if video not in watched:
            frames = opencv_frames(video, np.arange(seconds) + 0.5)
            watched[video] = torch.from_numpy(in_batches(encode, frames))
        tokens = tokenizer(sentence, return_tensors="pt")["input_ids"].to(device)
        text = model.text_projection(model.text_model(tokens).pooler_output).cpu()
        return int(torch.cosine_similarity(watched[video], text).argmax())

    return ask


def row_flops(name, weights, sizes):
    """Of the library's model, for a row of each picture size. The counter would miss fused attention."""
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    encode, counts = MODELS[name](weights, "cpu"), {}
    for size in set(sizes):
        item = np.zeros(CLAP_RATE, np.float32) if name == "clap" else Image.new("RGB", size)
        with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            encode([item] * (I3D_FRAMES if name == "i3d" else 1))
        counts[size] = counter.get_total_flops()
    return counts
