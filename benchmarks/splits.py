"""Make splits with `momentgraph splits make`, and check them with an outside reading.

python -m benchmarks.splits ANNOTATIONS... [--seeds 0 1 2] [--out DIR]
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy

from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings
from momentgraph.language.spacy_models import MEDIUM, model_folder
from momentgraph.splits.folder import read_corpus
from support import splits_reference as reference


def read_plainly(sentences):
    """spaCy's default pipeline's documents, by sentence."""
    docs = {}
    for doc in spacy.load(model_folder(MEDIUM)).pipe(dict.fromkeys(sentences)):
        doc.tensor = doc.tensor[:0].copy()  # not needed, and most of its memory
        docs[doc.text] = doc
    differing = sum(
        parse.lemmas != tuple(t.lemma_.lower() for t in docs[sentence] if not (t.is_punct or t.is_space))
        for sentence, parse in zip(sentences, parse_sentences(sentences, ParserSettings()), strict=True)
    )
    print(f"Our lemmas differ from the default pipeline's in {differing} of {len(sentences):,} rows.")
    return docs


def make_and_check(annotations, seed, folder, docs):
    command = [Path(sys.executable).with_name("momentgraph"), "splits", "make", *annotations]
    subprocess.run([*command, "--out", folder, "--seed", str(seed)], check=True, capture_output=True)
    rows = reference.load(folder)
    print(f"\nSeed {seed}:", {name: len(own) for name, own in rows.items()})
    for typed in (False, True):
        faults, shares = reference.check_novelty(rows, docs, typed)
        print(f"  {'typed' if typed else 'pooled'}: {faults}; top pair {shares[0]:.1%}, word {shares[1]:.1%}")
    any_verb = reference.blind_recalls(rows, docs)
    for name, (constant, per_verb) in reference.blind_recalls(rows, docs, reference.LIGHT_VERBS).items():
        priors = f"by content verb {per_verb:.2f}, by first verb {any_verb[name][1]:.2f}"
        print(f"  R@1 at 0.5 on {name}: constant {constant:.2f}, {priors}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annotations", nargs="+", type=Path)
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--out", type=Path, help="keep each seed's splits below this folder")
    arguments = parser.parse_args()
    docs = read_plainly([query.sentence for query in read_corpus(arguments.annotations, []).queries])
    with TemporaryDirectory() as scratch:
        for seed in arguments.seeds:
            make_and_check(arguments.annotations, seed, (arguments.out or Path(scratch)) / str(seed), docs)


if __name__ == "__main__":
    main()
