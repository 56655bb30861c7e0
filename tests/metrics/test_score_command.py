"""`momentgraph score`, and the mAP that it shares with the stages."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from momentgraph.cli.main import app
from momentgraph.metrics.grounding import MAP_THRESHOLDS, average_precisions
from momentgraph.pipeline.scoring import score_file
from momentgraph.utils.errors import InputError
from tests.metrics import reference

QUERIES = [
    {"qid": 1, "vid": "-a", "query": "A dog runs.", "duration": 40, "relevant_windows": [[0, 10], [20, 30]]},
    {"qid": 2, "vid": "b", "query": "a cat sits", "duration": 40, "relevant_windows": [[30, 50]]},
    {"qid": 3, "vid": "c", "query": "a cow eats", "duration": 40, "relevant_windows": [[0, 5]]},
    {"qid": 4, "vid": "c", "query": "a hen flies", "duration": 40, "relevant_windows": [[9, 5]]},  # dropped
]
# The dog's first span misses and its second finds one of two: AP 1/4. The cat is right once clipped.
DOG, CAT = [[10, 20, 0.9], [20, 30, 0.8]], [[30, 40, 0.5]]
EXPECTED = {"r1_0.7": 100 / 3, "r5_0.7": 200 / 3, "miou": 100 / 3, "map": 125 / 3, "items": 3, "covered": 2}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def answer(qid, spans, **more):
    return {"qid": qid, "pred_relevant_windows": spans, **more}


@pytest.fixture
def score(tmp_path):
    def run(text, *options, name="p.txt", annotations=None):
        folder = tmp_path / "splits"
        folder.mkdir(exist_ok=True)
        for file, content in (annotations or {"test.jsonl": lines(QUERIES)}).items():
            (folder / file).write_text(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        arguments = ["score", str(tmp_path / name), "--annotations", str(folder), "--json", *options]
        return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)

    return run


FILES = {
    "submission": lines([answer(1, DOG), answer("2", CAT, vid="b"), answer(3, []), answer(4, CAT)]),
    "without scores": "\ufeff" + lines([answer(1, [[10, 20], [20, 30]]), answer(2, [[30, 40]])]),
    "a JSON list": json.dumps([answer(1, DOG), answer(2, CAT)], indent=1),
    "CSV by score": "qid,start,end,score\n1,20,30,0.8\n2,30,40,0.5\n1,10,20,0.9\n3,,,\n",
    "CSV by rank": "Query ID;Start (s);End (s);Rank\r\n1;20;30,0;2\r\n1;10;20;1\r\n2;0:30;0:40;1\r\n",
    "CSV beside the truth": "qid,start,end,pred_start,pred_end,pred_score\n1,0,10,20,30,0.8\n"
    "1,0,10,10,20,0.9\n2,30,50,30,40,0.5\n3,0,5,NA,NA,NA\n",
    "CSV by text": "video,sentence,start,end\n'-a.mp4,a dog runs,10,20\n"
    "'-a.mp4,a dog runs,20,30\nb,a cat sits,30,40\n",
    "the stage's": json.dumps(
        {
            "test": {
                "1": {"video": "-a", "sentence": "A dog runs.", "span": DOG[0][:2], "spans": DOG},
                "b#0123456789": {"video": "b", "sentence": "a cat sits", "span": [30, 40], "spans": CAT},
            }
        }
    ),
}


@pytest.mark.parametrize("layout", FILES)
def test_every_layout_gives_the_scores_worked_by_hand(score, layout):
    (split, groups), *others = score(FILES[layout]).items()
    assert (split, list(groups), others) == ("test", ["total"], [])
    assert {name: groups["total"][name] for name in EXPECTED} == pytest.approx(EXPECTED)


def test_format_names_the_annotations_reader(score):
    assert score(FILES["submission"], "--format", "qvhighlights")["test"]["total"]["items"] == 3
    with pytest.raises(InputError, match="no header row"):
        score(FILES["submission"], "--format", "table")


def test_true_spans_can_stay_as_published_and_a_reversed_one_is_then_a_miss(score):
    assert score(FILES["submission"], "--no-clip")["test"]["total"]["miou"] == 50 / 4


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (lines([answer(9, CAT, vid="b", query="a cat sits")]), "p.txt line 1: no query has the id 9"),
        (lines([answer(1, CAT), answer(1, CAT)]), "line 2: the query 1 is already answered in p.txt line 1"),
        (lines([answer(1, CAT, vid="b")]), "the query 1 is about -a, not b"),
        (lines([answer(1, [[0, 1, 1], [0, 1]])]), "line 1: some spans have a score"),
        (lines([answer(1, [[0, 1, float("nan")]])]), "line 1: pred_relevant_windows.0.2"),
        (lines(QUERIES), r"p.txt: .* Expected .*pred_relevant_windows"),
        ("video,sentence,start,end\nb,a dog runs,1,2\n", "row 2: 'a dog runs' in b is not among the queries"),
        ("video,start,end\nb,1,2\n", "row 2: needs a qid, or else a video and a sentence"),
        ("qid,start,end,score\n1,1,2,high\n", "row 2: the score is 'high'"),
        ("qid,start,end,iou_score\n1,1,2,0.5\n", "'iou_score' may rank the spans"),
        ("qid,start,end,model\n1,1,2,ours\n1,3,4,theirs\n", "more than one model"),
        ("id,video,sentence,start,end\n3,c,a hen flies,1,2\n", "row 2: the query 3 is 'a cow eats'"),
        ("qid,start,end\n", "holds no predictions"),
    ],
)
def test_a_prediction_that_does_not_fit_is_an_error_that_names_its_row(score, text, said):
    with pytest.raises(InputError, match=said):
        score(text)


@pytest.mark.parametrize("layout", FILES)
def test_a_damaged_file_is_scored_or_named(score, layout):
    draw = random.Random(0)
    for _ in range(15):
        damaged, at = bytearray(FILES[layout].encode()), draw.randrange(len(FILES[layout]))
        damaged[at : at + draw.choice([0, 1, 5, 999])] = draw.choice(
            [b"", b'"', b"\0", b"\xff", b",", b"\n", b"]"]
        )
        try:
            assert score(bytes(damaged))["test"]["total"]["items"] == 3
        except InputError as error:
            assert "p.txt" in str(error)


def captions(**videos):
    return json.dumps(
        {
            video: {"duration": 40, "sentences": [s for s, _ in own], "timestamps": [span for _, span in own]}
            for video, own in videos.items()
        }
    )


def test_a_repeated_sentence_takes_its_answers_in_order_or_shares_one(score):
    spans = [[n, n + 1] for n in range(12)]
    annotations = {"test.json": captions(v_a=[("a dog", span) for span in spans])}
    given = [answer(f"a_test_{n}", [span], vid="a", query="A dog") for n, span in enumerate(spans)]
    assert score(lines(given), annotations=annotations)["test"]["total"]["miou"] == 100
    assert score(lines(given[:1]), annotations=annotations)["test"]["total"]["covered"] == 12
    with pytest.raises(InputError, match="has 2 answers, and the annotations ask it 12"):
        score(lines(given[:2]), annotations=annotations)


def test_test_files_stay_apart_and_an_id_that_two_of_them_share_needs_its_video(score):
    annotations = {"test_iid.jsonl": lines(QUERIES[:1]), "test_ood.jsonl": lines([QUERIES[1] | {"qid": 1}])}
    scores = score(lines([answer(1, CAT, vid="b")]), annotations=annotations)
    assert {split: own["total"]["miou"] for split, own in scores.items()} == {"test_iid": 0, "test_ood": 100}
    with pytest.raises(InputError, match="score one split at a time"):
        score(lines([answer(1, CAT)]), annotations=annotations)


def test_the_by_products_of_splits_make_are_not_reported_as_unread(tmp_path):
    for name in ("splits/report/recipe.json", "splits/shine/test.jsonl", "splits/test.jsonl"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(lines(QUERIES[:1]))
    (tmp_path / "p.jsonl").write_text(lines([answer(1, DOG)]))
    assert score_file(tmp_path / "p.jsonl", [tmp_path / "splits"], None, True, None)[1] == []


def modules_and_scores(predictions, annotations):
    program = (
        "import sys; from momentgraph.cli.main import app; app(sys.argv[1:], standalone_mode=False); "
        "print([name for name in ('spacy', 'torch') if name in sys.modules], file=sys.stderr)"
    )
    command = [sys.executable, "-c", program, "score", predictions, "--annotations", annotations, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stderr.splitlines()[-1], json.loads(done.stdout)


def test_novel_compositions_are_typed_by_their_novel_pair_without_pytorch(tmp_path):
    train = [("a man opens a door", [0, 9]), ("a man holds a red book", [0, 9])]
    (tmp_path / "train.json").write_text(captions(a=train))
    (tmp_path / "novel_composition.json").write_text(captions(b=[("a man opens a red book", [0, 9])]))
    (tmp_path / "p.csv").write_text("video,sentence,start,end\nb,a man opens a red book,0,9\n")
    modules, scores = modules_and_scores(tmp_path / "p.csv", tmp_path)
    assert (modules, list(scores)) == ("['spacy']", ["novel_composition"])
    assert {kind: own["map"] for kind, own in scores["novel_composition"].items()} == {
        "total": 100,
        "verb-noun": 100,
    }


def test_moment_detrs_predictions_get_their_official_scores_without_a_parser(shared_data):
    modules, scores = modules_and_scores(
        shared_data / "golden/qvhighlights_moment_detr_val.jsonl",
        shared_data / "qvhighlights_captions/highlight_val_release.jsonl",
    )
    official = json.loads((shared_data / "golden/qvhighlights_moment_detr_metrics.json").read_text())["brief"]
    names = {
        "r1_0.5": "R1@0.5",
        "r1_0.7": "R1@0.7",
        "map": "mAP",
        "map_0.5": "mAP@0.5",
        "map_0.75": "mAP@0.75",
    }
    assert modules == "[]"
    for ours, theirs in names.items():
        assert round(scores["val"]["total"][ours], 2) == official[f"MR-full-{theirs}"]


def test_average_precision_follows_its_definition_on_a_grid_full_of_ties():
    draw = np.random.default_rng(0)

    def spans(count):
        return (draw.integers(6, size=(count, 1)) + [0, 1] * draw.integers(1, 6, (count, 1))) * 0.1

    true = [spans(draw.integers(1, 5)) for _ in range(150)]
    answers = [np.column_stack([spans(n), draw.integers(3, size=n)]) for n in draw.integers(13, size=150)]
    expected = [
        [reference.average_precision(own.tolist(), spans.tolist(), least) for least in MAP_THRESHOLDS]
        for own, spans in zip(answers, true, strict=True)
    ]
    np.testing.assert_allclose(average_precisions(answers, true), expected)
