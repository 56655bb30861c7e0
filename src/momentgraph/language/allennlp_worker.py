"""Runs in AllenNLP's own environment, on Python 3.10, and so imports nothing from momentgraph."""

import json
import sys
from pathlib import Path

QUESTIONS, ANSWERS = "questions.json", "answers.json"
BATCH_QUESTIONS = 64


def answer(folder: Path) -> None:
    """`folder` is an unpacked archive that also holds the questions."""
    # Only this subpackage: others download data when they are imported.
    import allennlp_models.structured_prediction  # noqa: F401
    from allennlp.data import Token
    from allennlp.models.archival import load_archive

    archive = load_archive(folder)
    archive.model.eval()  # it is loaded with dropout on
    instances = [
        archive.dataset_reader.text_to_instance(
            [Token(token) for token in tokens],
            [int(position == predicate) for position in range(len(tokens))],
        )
        for tokens, predicate in json.loads((folder / QUESTIONS).read_bytes())
    ]
    answers = [
        output["tags"]
        for first in range(0, len(instances), BATCH_QUESTIONS)
        for output in archive.model.forward_on_instances(instances[first : first + BATCH_QUESTIONS])
    ]
    (folder / ANSWERS).write_text(json.dumps(answers))


if __name__ == "__main__":
    answer(Path(sys.argv[1]))
