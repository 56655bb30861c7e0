"""The `imagebind` package behind OV-AVEBench's preprocessing, written with torchvision and torchaudio.

It shares no code with momentgraph, so tests and benchmarks can hold momentgraph against it.
"""

import sys
import types
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import torch
import torchaudio
from torchvision import transforms

PICTURE = transforms.Compose(
    [
        transforms.Resize(224, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    ]
)


def is_installed():
    return "imagebind" in sys.modules or find_spec("imagebind") is not None


def _models():
    # The package's own loaders import libraries that no longer work with PyTorch.
    sys.modules.setdefault("imagebind.data", types.ModuleType("imagebind.data"))
    from imagebind.models import imagebind_model, multimodal_preprocessors

    return imagebind_model, multimodal_preprocessors


def load(checkpoint):
    """The full-size model. Only the depth, thermal and motion towers may be absent from the checkpoint."""
    with mock.patch("torch.nn.init.xavier_uniform_"), mock.patch("torch.nn.init.kaiming_uniform_"):
        model = _models()[0].imagebind_huge()
    missing, unexpected = model.load_state_dict(torch.load(checkpoint), strict=False, assign=True)
    assert not unexpected
    assert {key.split(".")[1] for key in missing} <= {"depth", "thermal", "imu"}
    return model.eval()


def tokens(texts):
    models = _models()[1]
    vocabulary = Path(models.__file__).parents[1] / "bpe" / "bpe_simple_vocab_16e6.txt.gz"
    tokenizer = models.SimpleTokenizer(str(vocabulary))
    return torch.stack([tokenizer(text) for text in texts])


def spectrograms(waveform, rate):
    """(channels, samples) to the benchmark's (10, 1, 128, 204)."""
    waveform = torchaudio.functional.resample(waveform, rate, 16000)[:, :160_000]
    seconds = torch.nn.functional.pad(waveform, (0, 160_000 - waveform.shape[1])).split(16000, dim=1)
    options = {"htk_compat": True, "window_type": "hanning", "num_mel_bins": 128, "dither": 0.0}
    banks = [torchaudio.compliance.kaldi.fbank(s.repeat(1, 2) - s.mean(), **options).T for s in seconds]
    return (torch.nn.functional.pad(torch.stack(banks), (0, 6))[:, None] + 4.268) / 9.138


def read_clip(path):
    """The middle frame and the sound of each of a clip's ten seconds."""
    import av

    with av.open(path) as container:
        frames, shown = [], None
        for frame in container.decode(video=0):
            while shown is not None and len(frames) < 10 and frame.time > len(frames) + 0.5 + 1e-4:
                frames.append(PICTURE(shown.to_image()))
            shown = frame
        frames += [PICTURE(shown.to_image())] * (10 - len(frames))
    with av.open(path) as container:
        blocks = [torch.from_numpy(frame.to_ndarray()) for frame in container.decode(audio=0)]
        rate = container.streams.audio[0].codec_context.rate
    return torch.stack(frames), spectrograms(torch.cat(blocks, dim=1), rate)


@torch.no_grad()
def embed(model, modality, inputs):
    device = next(model.parameters()).device
    return model({modality: inputs.to(device)})[modality].cpu()


def lowest_cosine(ours, theirs, *, centred=False):
    """Centring removes what all rows share, which would otherwise make any two random models look alike."""
    ours, theirs = (torch.nn.functional.normalize(torch.as_tensor(x).double(), dim=1) for x in (ours, theirs))
    if centred:
        ours, theirs = ours - theirs.mean(dim=0), theirs - theirs.mean(dim=0)
    return float(torch.cosine_similarity(ours, theirs).min())
