"""Fit and score the grounding baselines that never see the video. They stand in every table."""

from momentgraph.models.common.grounding_settings import BLIND_MODELS
from momentgraph.pipeline import layout
from momentgraph.pipeline.evaluation import score
from momentgraph.pipeline.inputs import open_inputs
from momentgraph.pipeline.plan import Plan
from momentgraph.training.loop import train
from momentgraph.utils.files import write_json


def run(plan: Plan) -> None:
    results = []
    for name in BLIND_MODELS:
        inputs = open_inputs(plan, name)
        results.append(score(plan, name, train(plan.model(name), inputs.task, seed=0), inputs)[0])
    write_json(layout.blind_results(plan.name), results)
