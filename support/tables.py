"""Reading one annotation file as it stands, without its videos."""

from momentgraph.datasets.annotations import read_annotations


def read_table(path, task):
    return read_annotations([path], task).require()
