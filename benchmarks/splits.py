"""Time `momentgraph splits make` and the parser, and check the splits with an outside reading.

python -m benchmarks.splits ANNOTATIONS... [--seeds 0 1 2] [--out DIR]
"""

import argparse
import platform
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy

from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings
from momentgraph.language.spacy_models import MEDIUM, model_folder
from momentgraph.splits.folder import read_corpus
from tests.splits import reference


def cpu_name():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(": ")[2] for line in lines if "model name" in line), platform.processor())


def compare_parsers(sentences):
    """Print both speeds, model loading included, and return the default pipeline's documents."""
    start = time.process_time()
    parses = parse_sentences(sentences, ParserSettings())
    ours = time.process_time() - start

    start = time.process_time()
    docs = {}
    for doc in spacy.load(model_folder(MEDIUM)).pipe(sentences):
        doc.tensor = doc.tensor[:0].copy()  # not needed, and most of its memory
        docs[doc.text] = doc
    default = time.process_time() - start

    differing = sum(
        parse.lemmas != tuple(t.lemma_.lower() for t in docs[sentence] if not (t.is_punct or t.is_space))
        for sentence, parse in zip(sentences, parses, strict=True)
    )
    print(f"Parsing {len(sentences):,} rows, {len(docs):,} distinct: {ours:.1f} CPU seconds")
    print(f"spaCy's default: {default:.1f}, or {default / ours:.1f} times as long; {differing} rows differ")
    return docs


def make_and_check(annotations, seed, folder, docs):
    command = [Path(sys.executable).with_name("momentgraph"), "splits", "make", *annotations]
    start = time.perf_counter()
    subprocess.run([*command, "--out", folder, "--seed", str(seed)], check=True, capture_output=True)
    seconds = time.perf_counter() - start
    rows = reference.load(folder)
    print(f"\nSeed {seed}: {seconds:.0f} s;", {name: len(own) for name, own in rows.items()})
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
    print(cpu_name())
    docs = compare_parsers([query.sentence for query in read_corpus(arguments.annotations, []).queries])
    with TemporaryDirectory() as scratch:
        for seed in arguments.seeds:
            make_and_check(arguments.annotations, seed, (arguments.out or Path(scratch)) / str(seed), docs)


if __name__ == "__main__":
    main()
