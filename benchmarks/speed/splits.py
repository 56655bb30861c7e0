"""Making compositional splits."""

from benchmarks.speed import workspace
from benchmarks.speed.corpus import corpora
from benchmarks.speed.sides import command
from benchmarks.speed.table import Row, counted


def rows(bench):
    origin, inputs = corpora(bench)
    yield f"{origin}. The command also parses them and draws its audit; the stage starts from their parses."
    for queries, folder in inputs:
        timing = command(folder, "splits", "make", workspace.TABLE, "--out", "splits")
        yield Row(counted(len(queries), "sentence"), "command", timing)
    for queries, folder in inputs:
        workspace.stage(folder, "parse")
        yield Row(counted(len(queries), "sentence"), "stage", workspace.stage(folder, "split"))
