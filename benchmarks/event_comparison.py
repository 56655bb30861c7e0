"""Train event models on one task, and print their test scores."""

from momentgraph.models.base import build_model
from momentgraph.pipeline.plan import find_model
from momentgraph.report.markup import markdown_rows
from momentgraph.training.loop import train

MODELS = ("training-free", "fine-tuned", "fine-tuned-t0.1", "hschg", "hschg-decoded", "hschg-plus")


def log(record):
    print(", ".join(f"{name} {value:.3f}" for name, value in record.items() if "/" not in name), flush=True)


def decoded(plain, settings, task):
    """What training under `settings` gives, without training the same weights again."""
    model = build_model(settings, task.widths).to(plain.anchor.device)
    model.load_state_dict(plain.state_dict(), strict=False)
    model.calibrate(model.loader(task.training_examples()))
    model.conclude(model.loader(list(task.examples("val").values())))
    return model


def measure(task, names, changes, seed=0):
    """Each model's total test scores, with the Avg of its seen and unseen classes."""
    scores, trained = {}, {}
    for name in names:
        settings = find_model(name, changes)
        if name == "hschg-decoded" and "hschg" in trained:
            model = decoded(trained["hschg"], settings, task)
        else:
            model = trained[name] = train(settings, task, seed, log)
        groups = task.evaluate(model.predict, "test").scores
        scores[name] = {key: groups["total"][key] for key in ("acc", "seg", "eve", "avg")}
        scores[name] |= {group: groups[group]["avg"] for group in ("seen", "unseen")}
    return scores


def print_scores(title, scores):
    rows = [[name, *(f"{value:.1f}" for value in own.values())] for name, own in scores.items()]
    print(f"\n{title}\n\n{markdown_rows(['Model', 'Acc', 'Seg', 'Eve', 'Avg', 'Seen', 'Unseen'], rows, 1)}\n")
