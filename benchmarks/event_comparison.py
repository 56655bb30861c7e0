"""Train event models on one task, and print their test scores."""

from momentgraph.models.base import build_model
from momentgraph.pipeline.plan import find_model
from momentgraph.report.markup import markdown_rows
from momentgraph.training.loop import train

MODELS = (
    "training-free",
    "centred",
    "fine-tuned",
    "fine-tuned-t0.1",
    "hschg",
    "hschg-decoded",
    "hschg-released",
    "hschg-plus",
)
MOST_ALONE = 1000  # clips that are searched one at a time


def log(record):
    print(", ".join(f"{name} {value:.3f}" for name, value in record.items() if "/" not in name), flush=True)


def decoded(plain, settings, task):
    """What training under `settings` gives, without training the same weights again."""
    model = build_model(settings, task.widths).to(plain.anchor.device)
    model.load_state_dict(plain.state_dict(), strict=False)
    model.calibrate(model.loader(task.training_examples()))
    model.conclude(model.loader(list(task.examples("val").values())))
    return model


def one_at_a_time(task, name):
    """Predict as `events` does without a model folder: with nothing fitted, and each video on its own."""
    model = build_model(find_model(name, {}), task.widths)
    return lambda clips: [model.predict([clip])[0] for clip in clips]


def scores_of(task, predict):
    groups = task.evaluate(predict, "test").scores
    total = {key: groups["total"][key] for key in ("acc", "seg", "eve", "avg")}
    return total | {group: groups[group]["avg"] for group in ("seen", "unseen")}


def measure(task, names, changes, seed=0, trained=None):
    """Each model's test scores, with the Avg of its seen and unseen classes. `trained` gets the models."""
    scores, trained = {}, {} if trained is None else trained
    for name in names:
        settings = find_model(name, changes)
        if name == "hschg-decoded" and "hschg" in trained:
            model = decoded(trained["hschg"], settings, task)
        else:
            model = trained[name] = train(settings, task, seed, log)
        scores[name] = scores_of(task, model.predict)
        if name == "centred" and len(task.examples("test")) <= MOST_ALONE:
            scores["centred, on one video"] = scores_of(task, one_at_a_time(task, name))
        print(name, scores[name], flush=True)
    return scores


def print_scores(title, scores):
    rows = [[name, *(f"{value:.1f}" for value in own.values())] for name, own in scores.items()]
    print(f"\n{title}\n\n{markdown_rows(['Model', 'Acc', 'Seg', 'Eve', 'Avg', 'Seen', 'Unseen'], rows, 1)}\n")
