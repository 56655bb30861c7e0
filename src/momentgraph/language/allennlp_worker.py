"""Label roles in AllenNLP's own environment. That has Python 3.10, and nothing of momentgraph."""

import json
import sys
from pathlib import Path

INPUTS, OUTPUTS = "inputs.json", "outputs.json"
BATCH_SIZE = 64


def label_roles(folder: Path) -> None:
    """Tag the inputs that lie in `folder`, an unpacked archive, and write the tags beside them."""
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
        for tokens, predicate in json.loads((folder / INPUTS).read_bytes())
    ]
    outputs = [
        output["tags"]
        for first in range(0, len(instances), BATCH_SIZE)
        for output in archive.model.forward_on_instances(instances[first : first + BATCH_SIZE])
    ]
    (folder / OUTPUTS).write_text(json.dumps(outputs))


if __name__ == "__main__":
    label_roles(Path(sys.argv[1]))
