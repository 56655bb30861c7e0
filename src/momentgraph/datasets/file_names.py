"""What the names of annotation files say of their splits."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from momentgraph.datasets.merging import SPLIT_SPELLINGS
from momentgraph.utils.errors import InputError

# ActivityNet's val_1 and val_2 describe the same videos, so neither can select models for the other:
# both keep their names, which makes them test splits.
SPLIT_IN_NAME = re.compile(
    r"(?<![a-z])(train|val_[12](?!\d)|val|novel_(?:composition|word)|test(?:_(?:trivial|iid|ood|seen|unseen))?)"
    r"(?![a-z])"
)
# These often mean something else, as in test-dev, so they name a split only where no other word does.
WEAK_WORDS = {"dev", "training", "testing", "valid"}

Words = list[str]


def names_a_split(file: Path) -> bool:
    return bool(_splits_in(_words(file.stem)))


def splits_by_name(files: Sequence[Path], needs_train: bool) -> dict[Path, str]:
    """Name each file's split. Several test files stay apart by the words in which their paths differ."""
    words = {file: _words(file.stem) for file in files if names_a_split(file)}
    # What all names share tells nothing, as the fold's number in train_1 and val_1.
    distinct = _without_shared_ends(words)
    if not (all(distinct.values()) and any(map(_splits_in, distinct.values()))):
        distinct = words
    by_split = defaultdict(list)
    for file, own in distinct.items():
        found = _splits_in(own) or _splits_in([word for word in words[file] if word not in WEAK_WORDS])
        if len(found) == 1:
            by_split[found[0]].append(file)
        elif found and len(files) > 1:
            raise InputError(f"{file} is named after {' and '.join(found)}; rename it, or move it away")
    if needs_train and "train" not in by_split and len(by_split) < 2:
        return {}  # a lone test or validation file is a corpus to be split, not one side of a split
    splits: dict[Path, str] = {}
    for split, named in by_split.items():
        for file, name in _distinct_names(split, named).items():
            splits[file] = "train" if split == "train" else name
    return splits


def _distinct_names(split: str, files: Sequence[Path]) -> dict[Path, str]:
    """Add to a split's name the words that set each of its files apart."""
    stems_differ = len({file.stem for file in files}) == len(files)
    words = {file: _words(file.stem if stems_differ else f"{file.parent.name} {file.stem}") for file in files}
    names = {
        file: "_".join([split, *(word for word in own if SPLIT_SPELLINGS.get(word, word) != split)])
        for file, own in _without_shared_ends(words).items()
    }
    files_by_name: dict[str, Path] = {}
    for file, name in names.items():
        first = files_by_name.setdefault(name, file)
        if first != file and (split != "train" or first.with_suffix("") == file.with_suffix("")):
            raise InputError(f"{first} and {file} could each be the split {name}; rename or remove one")
    return names


def _words(name: str) -> Words:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _splits_in(words: Words) -> list[str]:
    plain = "_".join(word if word in WEAK_WORDS else SPLIT_SPELLINGS.get(word, word) for word in words)
    loose = "_".join(SPLIT_SPELLINGS.get(word, word) for word in words)
    found = SPLIT_IN_NAME.findall(plain) or SPLIT_IN_NAME.findall(loose)
    is_novel = any(name.startswith("novel") for name in found)
    return [name for name in dict.fromkeys(found) if not (is_novel and name == "test")]


def _without_shared_ends(words: Mapping[Path, Words]) -> dict[Path, Words]:
    def shared(lists: Iterable[Words]) -> int:
        return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))))

    first = shared(words.values())
    last = shared(own[first:][::-1] for own in words.values())
    return {file: own[first : len(own) - last] for file, own in words.items()}
