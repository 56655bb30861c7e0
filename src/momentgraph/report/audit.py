"""Score an audit's blind baselines, and show the audit as tables and as a plot."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from momentgraph.datasets.records import Dataset
from momentgraph.datasets.spans import check_spans
from momentgraph.language.records import Parse
from momentgraph.metrics.grounding import score_grounding
from momentgraph.report.markup import ReportTable, markdown_rows
from momentgraph.splits.audit import Audit, audit_splits, with_changed_rows
from momentgraph.splits.balance import moments_of
from momentgraph.splits.groups import unit_names
from momentgraph.splits.novelty import NovelItems, NoveltyAudit
from momentgraph.splits.priors import Goal, Prior, blind_priors
from momentgraph.splits.records import TRAIN, Splits
from momentgraph.utils.files import atomic

NOVELTY_ROWS = {
    "novel_pair": "novel pair",
    "novel_pair_with_prepositions": "novel pair, counting verb + preposition",
    "novel_pair_never_together": "novel pair whose words share no sentence",
    "unseen_lemma": "unseen lemma",
    "unseen_form": "unseen word form",
    "novel_word": "word unseen as form and lemma",
    "sentence_in_train": "sentence also in train",
}
BAD_ROWS = {
    "empty_or_reversed": "Empty or reversed",
    "ends_after_video": "Past the end",
    "repeated_rows": "Repeated rows",
}
CLIP_COLUMNS = ("Split", "Clips", "Unusable", "Classes", "Not in train", "Content or group in another split")
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")  # Okabe and Ito's


def audit_with_baselines(dataset: Dataset, splits: Splits, parses: Mapping[str, Parse]) -> Audit:
    """Audit splits and score the blind baselines, from annotations alone. Bad spans are not scored."""
    checked = check_spans(dataset)
    queries, inputs = {query.id: query for query in checked.queries}, {}
    for split, ids in splits.members.items():
        if own := [queries[id] for id in ids if id in queries]:
            inputs[split] = [parses[query.sentence].content_verb for query in own], *moments_of(checked, own)
    priors, blind = dict[str, Prior](), {}
    for goal in get_args(Goal) if TRAIN in inputs else ():
        names = "whole video", f"constant, for {goal}", f"per verb, for {goal}"
        priors |= dict(zip(names, blind_priors(*inputs[TRAIN], goal).values(), strict=True))
    for name, prior in priors.items():
        blind[name] = {
            split: score_grounding(np.array([*map(prior.guess, verbs)]) * np.c_[durations], spans)
            for split, (verbs, spans, durations) in inputs.items()
            if split in splits.tests
        }
    return replace(audit_splits(dataset, splits, parses), blind=blind)


def audit_markdown(audit: Audit) -> str:
    parts = (markdown_rows(table.header, table.rows, table.text_columns) for table in audit_tables(audit))
    return "\n\n".join([f"# Splits: {audit.source}", *parts]) + "\n"


def audit_tables(audit: Audit) -> list[ReportTable]:
    """Make the tables of an audit of queries. Each is titled with the splits' source."""
    counts = [(split, *own.values()) for split, own in audit.counts.items()]
    overlaps = [(" and ".join(own["splits"]), own["videos"], own["rows"]) for own in audit.overlaps]
    tests = {split: _novelty_cells(own) for split, own in audit.novelty.items()}
    novelty = [(name, *(own[name] for own in tests.values())) for name in next(iter(tests.values()), {})]
    blind = [(name, *(_scores(own.get(split)) for split in tests)) for name, own in audit.blind.items()]
    parts: dict[tuple[str, ...], Sequence[Sequence[object]]] = {
        ("Split", "Videos", "Queries", *BAD_ROWS.values()): counts,
        ("In no split", "Queries"): list(audit.removed.items()),
        ("Shared between", "Videos", "Rows"): overlaps,
        ("% of queries", *tests): novelty,
        ("Blind: R@1 at 0.5 / at 0.7 / mIoU", *tests): blind,
    }
    return [_table(audit.source, header, rows) for header, rows in parts.items() if rows]


def clip_audit_table(dataset: Dataset, splits: Splits) -> ReportTable:
    """Make the table of an audit of events, which have classes and videos but no compositions."""
    units, rows = unit_names(dataset), []
    trained = set(splits.members[TRAIN])
    seen = {name for clip in dataset.clips if clip.id in trained for name in clip.labels}
    sides = Counter(unit for own in splits.members.values() for unit in {units[clip] for clip in own})
    for split, clips, changed in with_changed_rows(dataset, splits):
        classes = {name for clip in clips for name in clip.labels}
        unusable = sum(bool(dataset.videos[clip.id].problem) for clip in clips)
        leaked = sum(sides[units[clip.id]] > 1 for clip in clips)
        bad = (changed[kind] for kind in BAD_ROWS)
        rows.append((split, len(clips), unusable, len(classes), len(classes - seen), leaked, *bad))
    return _table(splits.source, (*CLIP_COLUMNS, *BAD_ROWS.values()), rows)


def _novelty_cells(own: NoveltyAudit) -> dict[str, str]:
    return {
        **{title: f"{getattr(own, field):.1f}" for field, title in NOVELTY_ROWS.items()},
        **{f"novel {kind}": f"{percent:.1f}" for kind, percent in own.kinds.items()},
        "commonest novel pair": _commonest(own.pairs),
        "commonest novel word": _commonest(own.words),
    }


def _commonest(items: NovelItems) -> str:
    cells = (f"{percent:.1f} ({item}; of {items.distinct:,})" for item, percent in items.commonest.items())
    return next(cells, "none")


def _scores(scores: Mapping[str, float] | None) -> str:
    return " / ".join(f"{scores[name]:.1f}" for name in ("r1_0.5", "r1_0.7", "miou")) if scores else "none"


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> ReportTable:
    cells = [[cell if isinstance(cell, str) else f"{cell:,}" for cell in row] for row in rows]
    return ReportTable(title, header, cells, text_columns=1)


def plot_audit(audit: Audit, path: Path) -> None:
    """Write four panels of bars, in the format that the suffix names."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 7), layout="constrained")
    figure.suptitle(f"Splits: {audit.source}")
    panels, height = figure.subplots(2, 2).flat, 0.8 / len(audit.novelty)
    for number, split in enumerate(audit.novelty):
        for axes, (title, values) in zip(figure.axes, _panels(audit, split).items(), strict=True):
            places = np.arange(len(values)) - 0.4 + (number + 0.5) * height
            colour = COLOURS[number % len(COLOURS)]
            bars = axes.barh(places, list(values.values()), height, label=split, color=colour)
            axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
            axes.set_yticks(range(len(values)), list(values))
            axes.set_title(title, loc="left")
    for axes in figure.axes:
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    with atomic(path) as scratch:
        figure.savefig(scratch, format=path.suffix.removeprefix("."), dpi=110)


def _panels(audit: Audit, split: str) -> dict[str, dict[str, float]]:
    own = audit.novelty[split]
    sorts = {
        "novel pair": own.novel_pair,
        "novel word": own.novel_word,
        "seen sentence": own.sentence_in_train,
    }
    pair, word = (max(items.commonest.values(), default=0.0) for items in (own.pairs, own.words))
    recalls = {name: scores[split]["r1_0.5"] for name, scores in audit.blind.items() if split in scores}
    return {
        "Queries of each sort (%)": sorts,
        "Queries with a novel pair of each kind (%)": own.kinds,
        "Queries behind the commonest item (%)": {"novel pair": pair, "novel word": word},
        "R@1 at 0.5 without the video (%)": recalls,
    }
