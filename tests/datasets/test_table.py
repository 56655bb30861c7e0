import pytest

from momentgraph.cli.splits import _describe
from momentgraph.datasets.annotations import find_task
from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.datasets.records import Clip, Event
from momentgraph.utils.errors import InputError
from support.media import noise_clip
from support.tables import read_table

CLEAN = 'video,start,end,sentence,split\n007.mp4,1.5,62,"a dog, barking",train\nsub/é b.MOV,0,3,a cat,val\n'


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "a.csv"

    return write


def test_a_clean_table(table):
    queries = read_table(table(CLEAN), "grounding").queries
    assert [(q.video, q.sentence, q.spans, q.split) for q in queries] == [
        ("007", "a dog, barking", ((1.5, 62),), "train"),
        ("sub/é b", "a cat", ((0, 3),), "val"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My clips\n\n" + CLEAN.replace("train\n", "train\n,,,,\n\n"),
        "Video ID;Start (s);End Time;Caption;Split\n"
        "007;1,5;1:02;a dog,  barking;Training\nsub\\e\u0301 b;0;3 s;a cat;DEV",
        "Clip|In [min:sec]|Out|Query|Set\n"
        "007|00:00:01,500|1:02|a dog, barking|Train.\nsub/é b|0|3 sec|a cat|val",
        "split\tsentence\tend\tstart\tvideo\tnote\n"
        "val\ta cat\t3\t0\t./sub/é b\ntrain\ta dog, barking\t0:01:02.0\t1.5\t007\tx",
    ],
)
def test_a_table_as_people_save_it_reads_the_same(table, text):
    assert read_table(table(text), "grounding").queries == read_table(table(CLEAN), "grounding").queries


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("1.5", "soon").replace("a cat", ""),
            r"row 2: start is 'soon'(.|\n)*row 3: the sentence is empty",
        ),
        (CLEAN.replace("1.5", "nan"), "row 2: start is 'nan'"),
        (CLEAN.replace("62", '"1,062"'), "row 2: end is '1,062', where ',' could mark decimals or thousands"),
        (CLEAN.replace('"', ""), "row 2: more cells than the header"),
        (CLEAN.replace('barking"', "barking"), "check the quotation marks"),
        (CLEAN.replace(",val", ","), "row 3: the split is empty"),
        (CLEAN.replace("start", "start (ms)"), "must be in seconds"),
        (CLEAN.replace("end", "finished"), "columns video, start, end, sentence; row 1 lacks end"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("video;start;end;sentence\na;0,5;1.062;hop", "row 2: end is '1.062', where '.' could mark"),
        (CLEAN.replace("62", "1:75"), "row 2: end is '1:75'"),
        (CLEAN.replace("a cat", "#REF!"), "row 3: the sentence is the spreadsheet's error"),
        (CLEAN.splitlines()[0], "no rows below its header"),
    ],
)
def test_a_bad_table_names_the_row_and_the_cause(table, text, message):
    with pytest.raises(InputError, match=message):
        read_table(table(text), "grounding")


def test_a_repeated_sentence_is_one_query_with_several_spans(table):
    (query,) = read_table(
        table("video,start,end,sentence\na,5,6,hop\na,1,2,hop\na,1,2,hop"), "grounding"
    ).queries
    assert query.spans == ((1, 2), (5, 6))


def test_event_rows_and_empty_clips(table):
    text = "video,start,end,label\na,4,5,Dog\na,0,2,dog\nb,absent,Absent,cat\nc,,,\nd,0,9,Background"
    assert read_table(table(text), "events").clips == (
        Clip("a", ("dog",), (Event("dog", (0, 2)), Event("dog", (4, 5)))),
        Clip("b", ("cat",), ()),
        Clip("c", (), ()),
        Clip("d", (), ()),
    )


def test_prepare_lists_every_problem_at_once(table, tmp_path):
    for seed, name in enumerate(["x/Good.mp4", "x/twin.mp4", "y/twin.mp4"]):
        noise_clip(tmp_path / "videos" / name, 3, seed)
    noise_clip(tmp_path / "videos" / "silent.mp4", 3, seed=4, sound=False)
    (tmp_path / "videos" / "empty.mp4").touch()
    rows = ["good,1,5", "good,2,1", "good,4,5", "twin,0,1", "absent,0,1", "empty,0,1", "silent,0,1"]
    dataset = prepare_dataset(
        [table("video,start,end,label\n" + ",a\n".join(rows) + ",a")], tmp_path / "videos", "events"
    )
    assert sorted(dataset.problems) == [
        "a.csv row 2: span 1 to 5 s reaches outside good; clipped to 1 to 3 s",
        "a.csv row 3: span 2 to 1 s does not end after it starts; dropped",
        "a.csv row 4: span 4 to 5 s lies outside good; dropped",
        "absent has no file",
        "empty.mp4 cannot be decoded: the file is empty",
        "silent.mp4 has no sound",
        "twin could be x/twin.mp4 or y/twin.mp4",
    ]
    assert (dataset.videos["good"].file, len(dataset.clips)) == ("x/Good.mp4", 5)


@pytest.mark.parametrize(
    ("times", "span"),
    [
        ('"0,5","1,062"', (0.5, 1.062)),
        ('1.062,"1,234.5"', (1.062, 1234.5)),
        ("1:02.3,1:02:03.5", (62.3, 3723.5)),
    ],
)
def test_the_other_times_settle_what_a_mark_means(table, times, span):
    assert read_table(table(f"video,start,end,sentence\na,{times},hop"), "grounding").queries[0].spans == (
        span,
    )


@pytest.mark.parametrize(
    ("columns", "task"),
    [
        ("Caption", "grounding"),
        ("CLASS", "events"),
        ("label,description", "events"),
        ("sentence,category", "grounding"),
    ],
)
def test_the_columns_give_the_task(table, columns, task):
    assert find_task([table(f"video,start,end,{columns}")]) == task


@pytest.mark.parametrize(
    ("columns", "message"), [("label,sentence", "choose with --task"), ("note", "needs a column")]
)
def test_columns_that_leave_the_task_open_are_refused(table, columns, message):
    with pytest.raises(InputError, match=message):
        find_task([table(f"video,start,end,{columns}")])


def test_every_spelling_of_a_file_is_one_clip(table, tmp_path):
    noise_clip(tmp_path / "videos" / "day" / "007.mp4", 3, seed=0)
    rows = "7,0,1,dog\nDAY/007,1,2,cat\nC:\\Users\\me\\videos\\day\\007.mp4,2,3,Dog."
    (clip,) = prepare_dataset([table(f"video,start,end,label\n{rows}")], tmp_path / "videos", "events").clips
    assert clip.events == (Event("dog", (0, 1)), Event("cat", (1, 2)), Event("dog", (2, 3)))


def test_bad_spans_are_clipped_or_dropped_by_their_own_rows_and_counted(table, capsys):
    rows = ["1,5", "2,1", "3,3", "0,1"]
    text = "video,start,end,sentence,duration\n" + "".join(f"a,{span},hop,3.5\n" for span in rows)
    dataset = prepare_dataset([table(text)], None, "grounding")
    assert dataset.queries[0].spans == ((0, 1), (1, 3.5))
    assert dataset.problems == (
        "a.csv row 2: span 1 to 5 s reaches outside a; clipped to 1 to 3.5 s",
        "a.csv row 3: span 2 to 1 s does not end after it starts; dropped",
        "a.csv row 4: span 3 to 3 s does not end after it starts; dropped",
    )
    _describe(dataset)
    assert "Dropped 2 bad rows and clipped 1 spans" in capsys.readouterr().err
