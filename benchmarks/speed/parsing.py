"""Parsing sentences, beside spaCy's default pipeline."""

from benchmarks.speed import workspace
from benchmarks.speed.corpus import corpora
from benchmarks.speed.sides import Peer, Side, scaled
from benchmarks.speed.table import Row, counted
from momentgraph.language.spacy_models import MEDIUM, model_folder

WARM_UP = (["A person opens the door."],)


def _ours():
    from momentgraph.language.parsing import parse_sentences
    from momentgraph.language.settings import ParserSettings

    return lambda sentences: [parse.lemmas for parse in parse_sentences(sentences, ParserSettings())]


def _default_pipeline(folder):
    import spacy

    pipeline = spacy.load(folder)
    return lambda sentences: [
        tuple(token.lemma_.lower() for token in doc if not (token.is_punct or token.is_space))
        for doc in pipeline.pipe(sentences)
    ]


def rows(bench):
    (origin, inputs), scripts = corpora(bench), []
    yield f"{origin}."
    with (
        Side(_ours, warm_up=WARM_UP) as ours,
        Peer("default pipeline", _default_pipeline, model_folder(MEDIUM), warm_up=WARM_UP) as peer,
    ):
        for (queries, folder), stride in zip(inputs, (1, 4), strict=True):
            sentences = [query.sentence for query in queries]
            size, part = counted(len(sentences), "sentence"), sentences[::stride]
            timing, theirs = ours(sentences), scaled(peer(part), len(sentences) / len(part))
            differing = sum(a != b for a, b in zip(timing.result[::stride], theirs.result, strict=True))
            yield Row(size, "Python", timing, peer.name, theirs, f"lemmas differ in {differing}")
            scripts.append((size, folder, peer.as_script(theirs)))
    for size, folder, script in scripts:
        yield Row(size, "stage", workspace.stage(folder, "parse"), peer.name, script)
