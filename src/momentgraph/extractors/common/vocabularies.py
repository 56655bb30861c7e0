"""Label lists of the pretrained classifiers, in the order of their outputs."""

from pathlib import Path

from momentgraph.utils.downloads import PinnedFile

VISUAL_GENOME = PinnedFile(
    "peteanderson80/bottom-up-attention",
    "514e561b7179be38f7f93ada102cdf98a5e32c72",
    "data/genome/1600-400-20/objects_vocab.txt",
    "d985096938db111f585a311ff0a2ee9092fbc325c3a619ac9622e57e5389722f",
)


def kinetics_actions() -> tuple[str, ...]:
    from torchvision.models.video import S3D_Weights

    return tuple(S3D_Weights.KINETICS400_V1.meta["categories"])


def coco_objects() -> tuple[str, ...]:
    from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights

    names = FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]
    return tuple(name for name in names if name not in ("N/A", "__background__"))


def visual_genome_objects(copy: Path | None) -> tuple[str, ...]:
    """Of a line's synonyms, the first."""
    path = VISUAL_GENOME.verify(copy) if copy else VISUAL_GENOME.fetch()
    return tuple(line.split(",")[0].strip().lower() for line in path.read_text(encoding="utf-8").splitlines())
