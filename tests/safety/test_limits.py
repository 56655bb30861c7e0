"""Each limit of docs/limits.md, at its edge. Those that take long to reach are lowered first."""

import json
import re
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import momentgraph
from momentgraph.datasets.annotations import read_queries
from momentgraph.extractors.imported import Archive
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings
from momentgraph.language.srl_archive import read_archive
from momentgraph.language.vectors import read_glove
from momentgraph.pipeline.loading import load_plans, named_extractor
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError
from support import oversized
from support.media import noise_clip
from support.oversized import sheet_row, workbook_of
from support.tables import read_table

GROWTH = "limit of 200 unpacked bytes for each stored one"


def annotations(path, sentences):
    """One row for each sentence, and for tables a header."""
    if path.suffix == ".xlsx":
        return workbook_of(path, "".join(sheet_row(n, ["a", 0, 1, s]) for n, s in enumerate(sentences, 2)))
    table = "".join(f"a,0,1,{sentence}\n" for sentence in sentences)
    line = {"vid": "a", "duration": 9, "relevant_windows": [[0, 1]]}
    video = {"duration": 9, "sentences": sentences, "timestamps": [[0, 1]] * len(sentences)}
    texts = {
        ".csv": f"video,start,end,sentence\n{table}",
        ".tsv": f"video,start,end,sentence\n{table}".replace(",", "\t").replace("\n", "\r"),
        ".txt": "".join(f"a 0 1##{sentence}\n" for sentence in sentences),
        ".json": json.dumps({"a": video}, indent=1),
        ".jsonl": "\n".join(json.dumps(line | {"query": sentence}) for sentence in sentences),
    }
    path.write_text(texts[path.suffix])
    return path


FORMATS = {"a.csv": "row 2", "a.tsv": "row 2", "a.xlsx": "row 2", "a.txt": "line 1", "a.jsonl": "line 1"}
FORMATS["a.json"] = "a sentence 1"


@pytest.mark.parametrize("name", FORMATS)
def test_rows_are_limited_in_every_format(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "ROWS", replace(limits.ROWS, most=5))
    sentences = [f"dog {number}" for number in range(4 if FORMATS[name] == "row 2" else 5)]
    assert len(read_queries([annotations(tmp_path / name, sentences)]).queries) == len(sentences)
    with pytest.raises(InputError, match=f"{name} is over the limit of 5 rows"):
        read_queries([annotations(tmp_path / name, [*sentences, "cat"])])


@pytest.mark.parametrize("name", FORMATS)
def test_a_long_sentence_is_named_by_row_in_every_format(tmp_path, name):
    assert read_queries([annotations(tmp_path / name, ["é" * 2000])]).queries[0].sentence == "é" * 2000
    with pytest.raises(InputError, match=f"{FORMATS[name]}: the sentence is over the limit of 2,000 char"):
        read_queries([annotations(tmp_path / name, ["é" * 2001])])


@pytest.mark.parametrize("name", FORMATS)
def test_a_huge_file_is_refused_unread(tmp_path, name):
    with pytest.raises(InputError, match=f"{name} is over the limit of (500|1,000),000,000 bytes"):
        read_queries([oversized.sparse_file(tmp_path / name, 10**9 + 1)])


def test_a_line_is_measured_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE", replace(limits.LINE, most=30))
    for before in range(1, 20):
        assert len(read_queries([annotations(tmp_path / "a.txt", ["b" * before, "c" * 23])]).queries) == 2
        with pytest.raises(InputError, match="line 2 is over the limit of 30 characters"):
            read_queries([annotations(tmp_path / "a.txt", ["b" * before, "c" * 24, "d"])])


def test_a_tables_classes_are_limited_in_length_and_number(tmp_path):
    def read(labels):
        (tmp_path / "a.csv").write_text("video,start,end,label\n" + "".join(f"a,0,1,{x}\n" for x in labels))
        return read_table(tmp_path / "a.csv", "events")

    assert len(read([*range(4999), "x" * 500]).clips[0].labels) == 5000
    with pytest.raises(InputError, match="row 3: the label is over the limit of 500 characters"):
        read(["dog", "x" * 501])
    with pytest.raises(InputError, match=r"a\.csv is over the limit of 5,000 classes"):
        read(range(5001))


@pytest.mark.parametrize(
    ("method", "texts", "message"),
    [
        ("locate", ["dog", "x" * 2001], r"sentence 2, 'x{40}'\.\.\., is over the limit of 2,000 characters"),
        ("locate", ["dog"] * 10_001, "limit of 10,000 sentences"),
        ("events", ["x" * 501], "class 1, .* limit of 500 characters"),
        ("events", ["dog"] * 5001, "limit of 5,000 classes"),
    ],
)
def test_questions_are_limited(method, texts, message):
    with pytest.raises(InputError, match=message):
        getattr(momentgraph.load(), method)("unread.mp4", texts)


def test_the_longest_sentences_parse_however_deep():
    sentences = [(words * 1000)[:2000] for words in ("a ", "of x ", "x,")]
    assert [len(parse.words) for parse in parse_sentences(sentences, ParserSettings())] == [1000, 800, 1000]


def test_far_cells_and_huge_merges_cost_a_workbook_nothing(tmp_path):
    rows = sheet_row(2, ["a", 0, 1, "hop"]) + sheet_row(3, [2, 3, "skip"], "BCD")
    rows += '<row r="1048576"><c r="XFD1048576" s="0"/></row>'
    merges = '<mergeCells><mergeCell ref="A2:A1048576"/><mergeCell ref="F1:XFD1048576"/></mergeCells>'
    queries = read_table(workbook_of(tmp_path / "a.xlsx", rows, after=merges), "grounding").queries
    assert sorted((q.video, q.sentence, q.spans) for q in queries) == [
        ("a", "hop", ((0, 1),)),
        ("a", "skip", ((2, 3),)),
    ]


def test_a_workbook_cannot_unfold_without_bound(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", replace(limits.CELLS, most=50_000))
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    laughs = f'<!DOCTYPE worksheet [<!ENTITY e0 "{"ha" * 500}">{entities}]>'
    cases = {
        "50,000 cells": lambda path: workbook_of(
            path, "".join(sheet_row(n, "x", ["XFD"]) for n in range(2, 6))
        ),
        "2,000,000 rows": lambda path: workbook_of(path, sheet_row(10**12, "x", "A")),
        "damaged": lambda path: workbook_of(path, sheet_row(2, ["&e9;"], "A"), before=laughs),
        "unpacked, is over the limit of 1,000,000,000": lambda path: oversized.declaring_zip(path, 10**9 + 1),
        GROWTH: lambda path: oversized.declaring_zip(path, 10**8),
        "is damaged": lambda path: oversized.declaring_zip(path, 10, bytes(10**6)),
    }
    for message, write in cases.items():
        with pytest.raises(InputError, match=f"a.xlsx.*{message}"):
            read_table(write(tmp_path / "a.xlsx"), "grounding")


@pytest.mark.parametrize(("rows", "message"), [(10**7, "limit of 4,000,000,000 bytes"), (10**5, GROWTH)])
def test_an_imported_array_cannot_declare_itself_huge(tmp_path, rows, message):
    header = oversized.array_header((rows, 1024))
    (tmp_path / "plain.npy").write_bytes(header)
    oversized.declaring_zip(tmp_path / "header.npz", len(header), header, "features.npy")
    oversized.declaring_zip(tmp_path / "member.npz", rows * 4096, header, "features.npy")
    hdf5 = oversized.declaring_hdf5(tmp_path / "c3d.hdf5", (rows, 1024), "unwritten")
    for path, video in ((tmp_path, "plain"), (tmp_path, "header"), (tmp_path, "member"), (hdf5, "unwritten")):
        with pytest.raises(InputError, match=f"{video}.*{message}"):
            Archive(path, None).rows(video)


def test_real_archives_lie_within_the_limits(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", np.zeros((1000, 1024), np.float32))  # packs a thousandfold
    assert Archive(tmp_path, None).rows("a").shape == (1000, 1024)
    hdf5 = oversized.declaring_hdf5(tmp_path / "c3d.hdf5", (3, 500), "v_a/c3d_features")
    with hdf5.open("r+b") as file:
        file.truncate(90 * 10**9)  # a hole, which takes no room
    assert Archive(hdf5, None).rows("a").shape == (3, 500)
    hdf5.unlink()
    limits.check_unpacked(5_700_000_000, 2_000_000_000, limits.WEIGHTS, "glove.840B.300d.zip")


def test_glove_cannot_unpack_without_bound(tmp_path):
    path = tmp_path / "glove.zip"
    for size, message in ((33 * 10**9, "limit of 32,000,000,000 bytes"), (10**9, GROWTH)):
        with pytest.raises(InputError, match=f"glove.zip.*{message}"):
            read_glove(oversized.declaring_zip(path, size), ["dog"])
    with pytest.raises(InputError, match="line 1 is over the limit of 1,000,000 characters"):
        read_glove(oversized.declaring_zip(path, 2 * 10**6, b"1" * 2 * 10**6), ["dog"])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("glove.txt", "dog 1 2\n")
    with pytest.raises(InputError, match="another method than deflate"):
        read_glove(path, ["dog"])


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME])
@pytest.mark.parametrize(("size", "message"), [(5 * 10**9, "limit of 4,000,000,000 bytes"), (10**9, GROWTH)])
def test_the_srl_archive_cannot_declare_itself_huge(tmp_path, kind, size, message):
    with pytest.raises(InputError, match=f"a.tar.gz.*{message}"):
        read_archive(oversized.declaring_tar(tmp_path / "a.tar.gz", size, kind))


def test_a_checkpoint_is_measured_when_it_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.pt is over the limit of 32,000,000,000 bytes"):
        named_extractor("i3d", oversized.sparse_file(tmp_path / "a.pt", 33 * 10**9))
    with pytest.raises(InputError, match=GROWTH):
        named_extractor("i3d", oversized.declaring_zip(tmp_path / "a.pt", 10**9))


def test_params_cannot_ask_for_a_model_that_would_not_load_again(tmp_path):
    (tmp_path / "params.yaml").write_text(
        "grounding: {datasets: [g], models: [visa]}\ndatasets: {g: {demo: {videos: 12}}}\n"
        "models: {visa: {layers: 257}}"
    )
    with pytest.raises(InputError, match=r"models\.visa: `layers` is over the limit of 256 layers"):
        load_plans(tmp_path / "params.yaml")


def test_refusals_wait_for_no_heavy_library(tmp_path):
    video, table = noise_clip(tmp_path / "a.mp4", 1, seed=0), annotations(tmp_path / "a.csv", ["x" * 2001])
    model = oversized.edited_model(tmp_path / "m", "visa", lambda card: card["settings"].update(layers=10**9))
    commands = [
        ["locate", video, "x" * 2001],
        ["locate", video, "dog", "--model", model],
        ["locate", video, "dog", "--weights", oversized.declaring_zip(tmp_path / "a.pt", 10**9)],
        ["splits", "make", table, "--out", tmp_path / "out"],
    ]
    script = f"""
import sys
from momentgraph.cli.main import InputError, app
for command in {[list(map(str, command)) for command in commands]}:
    try:
        app(command)
    except InputError as error:
        print("over the limit" in str(error))
print(sorted({{"torch", "spacy", "matplotlib"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout.split() == ["True"] * 4 + ["[]"], done.stderr


def test_the_manual_states_every_limit():
    manual = "".join(
        (Path(__file__).parents[2] / f"docs/{page}.md").read_text() for page in ("limits", "media")
    )
    units = {"": 1, " MB": limits.MB, " GB": limits.GB}
    stated = {int(n.replace(",", "")) * units[unit] for n, unit in re.findall(r"(\d[\d,]*)( [MG]B)?", manual)}
    own = [*vars(limits).values(), *limits.SETTINGS.values()]
    assert {limit.most for limit in own if isinstance(limit, limits.Limit)} <= stated
