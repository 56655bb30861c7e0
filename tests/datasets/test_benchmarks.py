import json
from collections import Counter

import pytest

from momentgraph.datasets.annotations import read_queries, read_rows, read_sentences
from momentgraph.utils.errors import InputError

STA = "A 0.0 6.9##a person opens a door.\nA 8 12##person sits.\nB 5 2##reversed\nB 1 2##\n"
LENGTHS = 'id,script,length\nA,"opens, sits",10.5\nB,,20\n'


def write(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def captions(video="v", duration=10, sentences=(" A dog runs.\n",), timestamps=((0, 4.5),)):
    return json.dumps({video: {"duration": duration, "sentences": sentences, "timestamps": timestamps}})


def rows(dataset):
    return sorted((query.video, query.sentence, query.spans, query.split) for query in dataset.queries)


@pytest.mark.parametrize("text", [STA, "\ufeff" + STA.replace("\n", "\r\n") + "\r\n"])
def test_charades_sta_with_bad_rows(tmp_path, text):
    dataset = read_queries(
        [write(tmp_path, "sta_train.txt", text)], [write(tmp_path, "lengths.csv", LENGTHS)]
    )
    assert rows(dataset) == [
        ("A", "a person opens a door.", ((0, 6.9),), "train"),
        ("A", "person sits.", ((8, 10.5),), "train"),
    ]
    assert sorted(problem.partition(":")[0] for problem in dataset.problems) == [
        f"sta_train.txt line {number}" for number in (2, 3, 4)
    ]


def test_a_charades_table_among_the_annotations_gives_durations(tmp_path):
    paths = [write(tmp_path, "sta.txt", STA), write(tmp_path, "lengths.csv", LENGTHS)]
    assert read_queries(paths) == read_queries(paths[:1], paths[1:])
    assert read_queries(paths[:1]).videos["A"].duration_seconds == 0


def test_missing_durations_are_named(tmp_path):
    with pytest.raises(InputError, match=r"1 videos, such as B.*Charades_v1_test\.csv"):
        read_queries([write(tmp_path, "sta.txt", STA)], [write(tmp_path, "lengths.csv", "id,length\nA,9\n")])


def test_a_folder_gives_its_split_files_and_repeated_rows_keep_distinct_ids(tmp_path):
    for name in ("train.json", "novel-word.json", "val_1.json", "latest.json", "._train.json"):
        write(tmp_path, name, captions())
    dataset = read_queries([tmp_path])
    assert rows(dataset) == [
        ("v", "A dog runs.", ((0, 4.5),), split) for split in ("novel_word", "train", "val_1")
    ]
    assert len({query.id for query in dataset.queries}) == 3


def test_the_order_of_files_does_not_matter(tmp_path):
    paths = [
        write(tmp_path, "train.json", captions(duration=10)),
        write(tmp_path, "test.json", captions(duration=10.1)),
    ]
    assert read_queries(paths) == read_queries([*paths[::-1], paths[0]])


def test_qvhighlights_keeps_every_window_and_groups_by_youtube_video(tmp_path):
    line = {"qid": 1, "query": "A chef cooks.", "duration": 150, "vid": "a_b-cdefghi_60.0_210.0"}
    dataset = read_queries(
        [write(tmp_path, "val.jsonl", json.dumps(line | {"relevant_windows": [[2, 8], [20, 30]]}))]
    )
    assert rows(dataset) == [(line["vid"], "A chef cooks.", ((2, 8), (20, 30)), None)]
    assert dataset.videos[line["vid"]].group == "a_b-cdefghi"


def test_a_query_keeps_its_own_id(tmp_path):
    def lines(*qids):
        line = {"query": "A chef cooks.", "duration": 9, "vid": "v", "relevant_windows": [[2, 8]]}
        return "\n".join(json.dumps(line | {"qid": qid}) for qid in qids)

    train = write(tmp_path, "train.jsonl", lines(7, "07"))
    assert {query.id: query.qid for query in read_queries([train]).queries} == {"7": 7, "07": "07"}
    both = read_queries([train, write(tmp_path, "test.jsonl", lines(7))]).queries
    assert len({query.id for query in both}) == 3
    assert Counter(query.qid for query in both) == {7: 2, "07": 1}
    with pytest.raises(InputError, match=r"a\.jsonl line 2: the id 7 is another query's"):
        read_queries([write(tmp_path, "a.jsonl", lines(7, 7))])
    table = write(
        tmp_path, "a.csv", "query id,video,start,end,sentence\n4,v,0,1,hop\n4,v,2,3,hop\nx,v,4,5,hop"
    )
    assert {q.qid: q.spans for q in read_queries([table]).queries} == {4: ((0, 1), (2, 3)), "x": ((4, 5),)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "video,sentence\nz.mp4,hop\na.mp4,skip\n"),
        ("a.csv", "video,start,end,sentence\nz,,,hop\na,1,2,skip\na,3,4,skip\n"),
        ("a.jsonl", '{"qid": 9, "vid": "z", "query": "hop"}\n{"qid": 1, "vid": "a", "query": "skip"}'),
    ],
)
def test_queries_without_times_keep_their_order(tmp_path, name, content):
    queries = read_sentences([write(tmp_path, name, content)]).queries
    assert [(query.video, query.sentence, query.spans) for query in queries] == [
        ("z", "hop", ()),
        ("a", "skip", ()),
    ]


def test_a_plain_table(tmp_path):
    dataset = read_queries(
        [write(tmp_path, "mine.csv", "video,start,end,sentence,split\n007,1,2,A dog runs.,test\n")]
    )
    assert rows(dataset) == [("007", "A dog runs.", ((1, 2),), "test")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "A 0 1##fine\nA 0 1 no marks\n", "line 2: expected VIDEO START END##sentence"),
        ("a.txt", "A zero 1##text\n", "line 1: start"),
        ("a.txt", "A nan 1##text\n", "line 1: start"),
        ("a.txt", STA.encode("utf-16"), "save it as UTF-8"),
        ("a.txt", "", "no queries"),
        ("a.json", captions()[:-5], "Invalid JSON"),
        ("a.json", "[1, 2]", "Expected {video"),
        ("a.json", captions(duration=0), "v.duration"),
        ("a.json", captions(timestamps=[]), "v has 1 sentences and 0 timestamps"),
        ("a.jsonl", '{"vid": "v", "query": "hidden test row", "duration": 150}', "line 1: relevant_windows"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read_queries([write(tmp_path, name, content)])
    assert name in str(caught.value)


def test_missing_paths_are_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_queries([tmp_path / "train.json"])
    with pytest.raises(InputError, match="holds no split file"):
        read_queries([tmp_path])


def test_activitynet_cg_has_its_published_counts_and_four_bad_rows(shared_data):
    folder = shared_data / "annotations/activitynet_cg"
    raw = read_rows([folder]).queries
    counts = {"train": 36724, "test_trivial": 15712, "novel_composition": 12028, "novel_word": 3920}
    assert Counter(query.split for query in raw) == counts
    kept = {query.id for query in read_queries([folder / "train.json"]).queries}
    dropped = {query.video for query in raw if query.split == "train" and query.id not in kept}
    assert dropped == {"v_N7ppHQNikv8", "v_4rKTw99bM8g", "v_0bosp4-pyTM", "v_rhOtqArO-3Y"}
