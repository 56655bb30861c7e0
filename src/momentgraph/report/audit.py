"""An audit of splits as Markdown tables and as a plot."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING

from momentgraph.datasets.records import Dataset
from momentgraph.report.markup import Table, markdown_rows
from momentgraph.splits.audit import Audit
from momentgraph.splits.groups import unit_names
from momentgraph.splits.novelty import NoveltyAudit, Spread
from momentgraph.splits.records import TRAIN, Splits
from momentgraph.utils.files import atomic

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOVELTY_ROWS = {
    "novel_pair": "novel pair",
    "novel_pair_with_prepositions": "novel pair, counting verb + preposition",
    "novel_pair_never_together": "novel pair whose words share no sentence",
    "unseen_lemma": "unseen lemma",
    "unseen_form": "unseen word form",
    "novel_word": "word unseen as form and lemma",
    "sentence_in_train": "sentence also in train",
}
COUNT_COLUMNS = ("Split", "Videos", "Queries", "Empty or reversed", "Past the end", "Repeated rows")
CLIP_COLUMNS = ("Split", "Clips", "Unusable", "Classes", "Not in train", "Content or group in another split")
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")  # Okabe and Ito's


def audit_markdown(audit: Audit) -> str:
    parts = (markdown_rows(table.header, table.rows, table.text_columns) for table in audit_tables(audit))
    return "\n\n".join([f"# Splits: {audit.source}", *parts]) + "\n"


def audit_tables(audit: Audit) -> list[Table]:
    """Each is titled with the splits' source."""
    tests = audit.novelty
    counts = [(split, *(f"{count:,}" for count in astuple(own))) for split, own in audit.counts.items()]
    overlaps = [(" and ".join(own.splits), f"{own.videos:,}", f"{own.rows:,}") for own in audit.overlaps]
    novelty = {split: _novelty_cells(own) for split, own in tests.items()}
    blind = {
        split: {name: _scores(by_split.get(split)) for name, by_split in audit.blind.items()}
        for split in tests
    }
    parts = [_table(COUNT_COLUMNS, counts)]
    if audit.removed:
        parts.append(
            _table(("In no split", "Queries"), [(why, f"{n:,}") for why, n in audit.removed.items()])
        )
    parts += [
        _table(("Shared between", "Videos", "Rows"), overlaps),
        _table_by_split("% of queries", novelty),
        _table_by_split("Blind: R@1 at 0.5 / at 0.7 / mIoU", blind),
    ]
    return [replace(table, title=audit.source) for table in parts]


def clip_audit_table(dataset: Dataset, splits: Splits) -> Table:
    """Events have no compositions to audit, only classes and videos."""
    labels, units = {clip.id: clip.labels for clip in dataset.clips}, unit_names(dataset)
    classes = {
        split: {name for clip in own for name in labels[clip]} for split, own in splits.members.items()
    }
    sides = Counter(unit for own in splits.members.values() for unit in {units[clip] for clip in own})
    rows = [
        (
            split,
            f"{len(own):,}",
            f"{sum(bool(dataset.videos[clip].problem) for clip in own):,}",
            f"{len(classes[split]):,}",
            f"{len(classes[split] - classes[TRAIN]):,}",
            f"{sum(sides[units[clip]] > 1 for clip in own):,}",
        )
        for split, own in splits.members.items()
    ]
    return Table(splits.source, CLIP_COLUMNS, rows, text_columns=1)


def _novelty_cells(own: NoveltyAudit) -> dict[str, str]:
    return {
        **{title: f"{getattr(own, field):.1f}" for field, title in NOVELTY_ROWS.items()},
        **{f"novel {kind}": f"{percent:.1f}" for kind, percent in own.kinds.items()},
        "commonest novel pair": _commonest(own.pairs),
        "commonest novel word": _commonest(own.words),
    }


def _commonest(spread: Spread) -> str:
    for item, percent in spread.commonest.items():
        return f"{percent:.1f} ({item}; of {spread.distinct:,})"
    return "none"


def _scores(scores: Mapping[str, float] | None) -> str:
    return " / ".join(f"{scores[name]:.1f}" for name in ("r1_0.5", "r1_0.7", "miou")) if scores else "none"


def _table_by_split(title: str, cells: Mapping[str, Mapping[str, str]]) -> Table:
    names = next(iter(cells.values()), {})
    return _table((title, *cells), [(name, *(own[name] for own in cells.values())) for name in names])


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    return Table("", header, list(rows), text_columns=1)


def plot_audit(audit: Audit, path: Path) -> None:
    """Write four panels, in the format that the suffix names."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 7), layout="constrained")
    figure.suptitle(f"Splits: {audit.source}")
    novelty, kinds, spread, blind = figure.subplots(2, 2).flat
    tests = audit.novelty
    found = {
        split: {
            "novel pair": own.novel_pair,
            "novel word": own.novel_word,
            "seen sentence": own.sentence_in_train,
        }
        for split, own in tests.items()
    }
    recalls = {
        split: {name: own[split]["r1_0.5"] for name, own in audit.blind.items() if split in own}
        for split in tests
    }
    _bars(novelty, "Queries of each sort (%)", found)
    _bars(
        kinds,
        "Queries with a novel pair of each kind (%)",
        {split: own.kinds for split, own in tests.items()},
    )
    _bars(
        spread, "Queries behind the commonest item (%)", {split: _peaks(own) for split, own in tests.items()}
    )
    _bars(blind, "R@1 at 0.5 without the video (%)", recalls)
    figure.legend(*novelty.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    with atomic(path) as scratch:
        figure.savefig(scratch, format=path.suffix.removeprefix("."), dpi=110)


def _peaks(own: NoveltyAudit) -> dict[str, float]:
    spreads = {"novel pair": own.pairs, "novel word": own.words}
    return {name: max(spread.commonest.values(), default=0.0) for name, spread in spreads.items()}


def _bars(axes: "Axes", title: str, values: Mapping[str, Mapping[str, float]]) -> None:
    for number, (split, own) in enumerate(values.items()):
        height = 0.8 / len(values)
        places = [row - 0.4 + (number + 0.5) * height for row in range(len(own))]
        bars = axes.barh(
            places, list(own.values()), height, label=split, color=COLOURS[number % len(COLOURS)]
        )
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
        axes.set_yticks(range(len(own)), list(own))
    axes.set_title(title, loc="left")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
