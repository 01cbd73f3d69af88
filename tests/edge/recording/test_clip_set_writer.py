"""Adding to an index that its owner has edited, and reading what to record."""

import pytest
from helpers import signed

from signloop.edge import InputError, save_clip
from signloop.edge.core.clip import Modalities
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.recording.clip_set_writer import ClipSetWriter
from signloop.edge.recording.prompts import read_prompts

CLIP = signed("clap").clip


def writer(folder, index, **options):
    save_clip(CLIP, folder / "old.npz")
    (folder / "index.csv").write_bytes(index.encode())
    return ClipSetWriter(folder, "Zoë", **options)


@pytest.mark.parametrize(
    ("index", "row"),
    [
        ("file,person,glosses,split\nold.npz,Al,clap,train", "\nclips/zoe_tur_zu_001.npz,Zoë,Tür zu,train\n"),
        ("\ufeffGlosses;File;Person\r\nclap;old.npz;Al\r\n;;\r\n", "Tür zu;clips/zoe_tur_zu_001.npz;Zoë\r\n"),
        ("My signs\n\nfile\tperson\tglosses\nold.npz\tAl\tclap\n", "clips/zoe_tur_zu_001.npz\tZoë\tTür zu\n"),
        ('file,note,person,glosses\nold.npz,"a,\nb",Al,clap\n', "clips/zoe_tur_zu_001.npz,,Zoë,Tür zu\n"),
        ("file,person,glosses\rold.npz,Al,clap\r", "clips/zoe_tur_zu_001.npz,Zoë,Tür zu\r"),
    ],
)
def test_an_index_keeps_its_bytes_and_gets_a_row_in_its_own_style(tmp_path, index, row):
    writer(tmp_path, index).add(CLIP, ("Tür", "zu"))
    assert (tmp_path / "index.csv").read_bytes().decode() == index + row
    assert [entry.glosses for entry in load_dataset(tmp_path).entries] == [("clap",), ("Tür", "zu")]


def test_a_column_that_the_index_lacks_is_added(tmp_path):
    writer(tmp_path, "file,glosses\nold.npz,clap\n").add(CLIP, ("wave",))
    assert [entry.person for entry in load_dataset(tmp_path).entries] == ["", "Zoë"]


def test_takes_count_by_person_and_split_in_any_letter_case(tmp_path):
    writer(tmp_path, "file,person,glosses,split\nold.npz,ZOË,Clap,train\n").add(CLIP, ("clap",))
    assert ClipSetWriter(tmp_path, "zoë").takes() == {("clap",): 2}
    assert ClipSetWriter(tmp_path, "zoë", "test").takes() == ClipSetWriter(tmp_path, "Al").takes() == {}


def test_a_clip_that_the_index_does_not_list_is_never_overwritten(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/clap_001.npz").write_text("mine")
    assert ClipSetWriter(tmp_path).add(CLIP, ("clap",)) == "clips/clap_002.npz"
    assert ClipSetWriter(tmp_path).add(CLIP, ("../門",)) == "clips/take_001.npz"
    assert (tmp_path / "clips/clap_001.npz").read_text() == "mine"


@pytest.mark.parametrize(
    ("index", "split", "contents", "message"),
    [
        ('file,glosses,note\nold.npz,clap,"open\n', None, CLIP.contents, "would not read back"),
        ("file,glosses\ngone.npz,clap\n", None, CLIP.contents, "no such clip"),
        ("file,glosses\nold.npz,clap\n", "test", CLIP.contents, "rows have no split"),
        ("file,glosses\nold.npz,clap\n", None, Modalities(hand_dims=2), "no pack could learn from both"),
    ],
)
def test_what_cant_be_added_to_is_refused_before_the_first_take(tmp_path, index, split, contents, message):
    with pytest.raises(InputError, match=message):
        writer(tmp_path, index, split=split).prepare(contents, "source")
    assert (tmp_path / "index.csv").read_text() == index
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index.csv", "old.npz"]


def test_prompts_are_read_as_people_write_them(tmp_path):
    file = tmp_path / "prompts.txt"
    file.write_bytes('\ufeff# Lesson 1\r\nHello\r\n\r\n  "thank,  you!"\t\r\n#JOB;;\r\nTu\u0308r\u00a0zu.'.encode())
    assert read_prompts(["hello", "7"], file) == [("hello",), ("7",), ("thank", "you"), ("#JOB",), ("Tür", "zu")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"hello\n=sum", "line 2: a spreadsheet would turn '=sum' into a formula"),
        (b"007", "into a number"),
        (b"# nothing\n", "nothing to record"),
        ("Tür".encode("cp1252"), "not UTF-8"),
        (b"a " * 200, "one sentence a line"),
    ],
)
def test_prompts_that_would_not_survive_are_refused(tmp_path, content, message):
    (tmp_path / "prompts.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_prompts([], tmp_path / "prompts.txt")
