"""Train event models on one task, and print their test scores."""

from momentgraph.params.plan import find_model
from momentgraph.report.markup import markdown_rows
from momentgraph.training.loop import train

MODELS = ("training-free", "fine-tuned", "fine-tuned-t0.1", "hschg")


def measure(task, names, changes, seed=0):
    """Each model's total test scores, with the Avg of its seen and unseen classes."""
    scores = {}
    for name in names:
        model = train(find_model(name, changes), task, seed, print)
        groups = task.evaluate(model, "test").scores
        scores[name] = {key: groups["total"][key] for key in ("acc", "seg", "eve", "avg")}
        scores[name] |= {group: groups[group]["avg"] for group in ("seen", "unseen")}
    return scores


def print_scores(title, scores):
    rows = [[name, *(f"{value:.1f}" for value in own.values())] for name, own in scores.items()]
    print(f"\n{title}\n\n{markdown_rows(['Model', 'Acc', 'Seg', 'Eve', 'Avg', 'Seen', 'Unseen'], rows, 1)}\n")
