import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signloop.edge import InputError
from signloop.edge.formats.dataset import load_dataset

CLEAN = "file,person,glosses,split,spans\nc/a.npz,Zoë,GRÜN Tür,train,0-4 5-9\nc/b.npz,李,Tür,test,\n"
ROWS = [("a.npz", "Zoë", ("GRÜN", "Tür"), "train", ((0, 4), (5, 9))), ("b.npz", "李", ("Tür",), "test", None)]


def load(folder, text):
    (folder / "c").mkdir(exist_ok=True)
    for name in "abcdefghij":
        (folder / "c" / f"{name}.npz").touch()
    (folder / "index.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_dataset(folder)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        "Recordings, spring\n\n" + CLEAN,
        CLEAN + CLEAN,
        CLEAN.replace("file,person,glosses", "FILE,Person,Glosses").replace("train", "Train"),
        CLEAN.replace("c/", "c\\"),
        CLEAN.replace("李,Tür", "李,TU\u0308R"),
        CLEAN.replace("0-4", "0 \N{EN DASH} 4"),
        CLEAN.replace("GRÜN Tür", '"GRÜN\N{NO-BREAK SPACE} Tür "'),
        CLEAN.replace("spans\n", "spans,note\n").replace("5-9", '5-9,"one,\ntwo"'),
    ],
)
def test_an_index_as_people_save_it_gives_the_clean_result(tmp_path, text):
    entries = load(tmp_path, text).entries
    assert [(e.path.name, e.person, e.glosses, e.split, e.spans) for e in entries] == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("file,glosses\n", "lists no clips"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("李", "Li").encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("person", "file"), "'file' stands twice"),
        (CLEAN.replace("b.npz", "z.npz"), "line 3: no such clip: 'c/z.npz'"),
        (CLEAN.replace("b.npz", "a.npz"), "line 3: .* listed before"),
        (CLEAN.replace("c/b.npz", "c/../c/a.npz"), "line 3: .* listed before"),
        (CLEAN.replace("李,Tür", "李,"), "line 3: it has no glosses"),
        (CLEAN.replace("GRÜN Tür", "GRÜN,Tür"), "line 2: more cells"),
        (CLEAN.replace("test", "tset"), "unknown split 'tset'"),
        (CLEAN.replace("test", ""), "split is empty"),
        (CLEAN.replace(" 5-9", ""), "1 spans for 2 glosses"),
        (CLEAN.replace("0-4 5-9", "04-Jul"), "can't read the spans"),
        (CLEAN.replace("0-4", "4-0"), "out of order"),
        (CLEAN.replace("GRÜN", '"GRÜN'), "quotation marks"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"index\.csv.*{cause}"):
        load(tmp_path, text)


@given(
    person=st.text(st.characters(categories=["Nd", "Lo"], include_characters=",;\"' ", max_codepoint=0x6FF)),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_name_that_a_spreadsheet_writes_is_read_back(tmp_path, person, delimiter):
    load(tmp_path, CLEAN)
    with (tmp_path / "index.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("person", "file", "glosses"), (person, "c/a.npz", "x y")])
    (entry,) = load_dataset(tmp_path).entries
    assert (entry.person, entry.glosses) == (person.strip(), ("x", "y"))


def test_without_splits_whole_people_are_held_out(tmp_path):
    rows = "".join(f"c/{name}.npz,p{i // 2},hello\n" for i, name in enumerate("abcdefghij"))
    dataset = load(tmp_path, "file,person,glosses\n" + rows)
    assert [entry.person for entry in dataset.split("test")] == ["p4", "p4"]
    assert len(dataset.split("train")) == 8


def test_directions_pair_up_by_name_unless_a_file_names_the_pairs(tmp_path):
    index = "file,glosses\nc/a.npz,swipe_left swipe_right leftover rightover east west\nc/b.npz,None\n"
    dataset = load(tmp_path, index)
    assert dataset.mirror_pairs == (("swipe_left", "swipe_right"),)
    assert dataset.entries[1].glosses == ()
    (tmp_path / "mirror_pairs.txt").write_bytes(b"\xef\xbb\xbf# pairs\r\n\r\nEast; west\r\n")
    assert load_dataset(tmp_path).mirror_pairs == (("east", "west"),)
    (tmp_path / "mirror_pairs.txt").write_text("east north\n")
    with pytest.raises(InputError, match="line 1: 'east north' is not two glosses"):
        load_dataset(tmp_path)
