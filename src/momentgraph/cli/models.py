"""`momentgraph models` and `momentgraph check-model`."""

from typing import Annotated, Literal

import typer

from momentgraph.utils.errors import InputError


def models(
    task: Annotated[Literal["events", "grounding"], typer.Argument()],
    select: Annotated[bool, typer.Option("--select", help="Add them all to params.yaml's list.")] = False,
    seeds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Set params.yaml's seeds, from 0.")
    ] = None,
) -> None:
    """List a task's built-in models, and what each variant changes."""
    from momentgraph.models.catalogue import MODELS, VARIANTS
    from momentgraph.pipeline import loading
    from momentgraph.pipeline.plan import find_model

    own = [name for name in (*MODELS, *VARIANTS) if find_model(name, {}).task == task]
    if select or seeds:
        loading.select(loading.PARAMS, task, own if select else [], seeds)
    for name in own:
        changes = ", ".join(f"{key}: {value}" for key, value in VARIANTS.get(name, {}).items())
        typer.echo(f"{name:{max(map(len, own))}}  {changes}".rstrip())


def check_model(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A built-in, an entry of params.yaml, or my_module:Class.")
    ],
) -> None:
    """Check that a model can overfit, saves and loads, and ignores padding, the batch and the truth."""
    from momentgraph.pipeline.loading import PARAMS, _read_sections
    from momentgraph.pipeline.params import Params, validate
    from momentgraph.pipeline.plan import find_model
    from momentgraph.training import conformance

    written = _read_sections(PARAMS).get("models", {}) if PARAMS.exists() else {}
    settings, faults = find_model(name, validate(Params, {"models": written}).models), 0
    if settings.name == "predictions":
        raise InputError(f"{name} is a file of predictions; `momentgraph score` checks that")
    for check, fault in conformance.check_model(settings):
        typer.echo(f"{check}: {f'FAILED: {fault}' if fault else 'ok'}")
        faults += fault is not None
    if faults:
        raise InputError(f"{name} failed {faults} of its checks")
