"""Fit and score the grounding baselines that never see the video. They stand in every table."""

from momentgraph import layout
from momentgraph.files import write_json
from momentgraph.grounding.settings import BLIND_MODELS
from momentgraph.params.plan import Plan
from momentgraph.stages.inputs import open_inputs
from momentgraph.stages.scoring import score
from momentgraph.training.loop import train


def run(plan: Plan) -> None:
    results = []
    for name in BLIND_MODELS:
        inputs = open_inputs(plan, name)
        results.append(score(plan, name, train(plan.model(name), inputs.task, seed=0), inputs)[0])
    write_json(layout.blind_results(plan.name), results)
