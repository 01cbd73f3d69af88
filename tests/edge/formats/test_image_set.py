import pytest

from signloop.edge import InputError
from signloop.edge.formats.image_set import load_image_set

CLEAN = "file,person,label,split,x1,y1,x2,y2\ni/a.png,Zoë,Tür,train,1,2,30.5,40\ni/b.png,李,Tür,test,,,,\n"
ROWS = [("a.png", "Zoë", "Tür", "train", (1, 2, 30.5, 40)), ("b.png", "李", "Tür", "test", None)]


def load(folder, index=None, files=("i/a.png", "i/b.png")):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
    if index is not None:
        (folder / "index.csv").write_bytes(index.encode())
    return [(one.path.name, one.person, one.label, one.split, one.box) for one in load_image_set(folder)]


@pytest.mark.parametrize(
    "index",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace("30.5", "30,5"),
        "Hands, spring\n\n" + CLEAN + CLEAN,
        CLEAN.replace("label", "Label").replace("train", "Training").replace("i/", "i\\"),
        CLEAN.replace("李,Tür", "李,TU\u0308R"),
        CLEAN.replace(",,,,", ""),
    ],
)
def test_an_index_reads_the_same_however_it_was_saved(tmp_path, index):
    assert load(tmp_path, index) == ROWS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("label", "glosses", "no header row with the columns file and label"),
        ("b.png", "c.png", "line 3: no such image"),
        ("李,Tür", "李,", "line 3: it has no label"),
        ("test", "later", "line 3: unknown split 'later'"),
        ("test", "", "line 3: it has no split"),
        ("30.5", "", "line 2: can't use the box"),
        ("30.5", "nan", "line 2: can't use the box"),
        ("30.5", "0", "line 2: can't use the box"),
        ("30.5", '"1,030"', "line 2: can't use the box"),
        ("b.png,李,Tür,test,,,,", "a.png,Zoë,fist,train,1,2,30.5,40", "line 3: i/a.png is listed before"),
        (CLEAN.partition("\n")[2], "", "it lists no images"),
    ],
)
def test_a_bad_index_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, CLEAN.replace(old, new))


def test_folders_give_labels_and_splits_and_litter_is_passed_over(tmp_path):
    files = ["Train/fist/a.PNG", "test/Fist/b.png", "Train/fist/._a.png", "__MACOSX/x/a.png", "sheet.png", "test/x.txt"]
    assert load(tmp_path, files=files) == [("a.PNG", "", "fist", "train", None), ("b.png", "", "fist", "test", None)]


@pytest.mark.parametrize(
    ("files", "message"),
    [(["a.png"], "no folders of images"), (["x/y/a.png"], "too deep"), (["test/x/a.png", "x/b.png"], "no split")],
)
def test_unclear_folders_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, files=files)


def test_without_splits_the_last_person_or_every_fifth_image_is_held_out(tmp_path):
    files = [f"{label}/{number}.png" for label in "ab" for number in range(5)]
    assert [row[0] for row in load(tmp_path, files=files) if row[3] == "test"] == ["4.png", "4.png"]
    index = "file,label,person\n" + "".join(f"{file},{file[0]},p{min(int(file[2]), 2)}\n" for file in files)
    assert {(row[1], row[3]) for row in load(tmp_path, index, files)} == {
        ("p0", "train"),
        ("p1", "train"),
        ("p2", "test"),
    }
