"""Fit and score the grounding baselines that never see the video. They stand in every table."""

from momentgraph.pipeline import layout
from momentgraph.pipeline.evaluation import score_blind_baselines
from momentgraph.pipeline.inputs import Inputs
from momentgraph.pipeline.plan import Plan
from momentgraph.utils.files import write_json


def run(plan: Plan) -> None:
    write_json(layout.blind_results(plan.name), score_blind_baselines(Inputs(plan)))
