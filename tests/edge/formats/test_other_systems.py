"""Folders and lists as other systems and programs leave them."""

import json
import os
import shutil
import unicodedata

import av
import numpy as np
import pytest
from helpers import signed
from PIL import Image

from signloop.edge import InputError, Pipeline, load_pack, run
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.formats.image_set import load_image_set
from signloop.edge.formats.take_folder import open_takes
from signloop.edge.kiosk.enrolment.take_store import TakeStore
from signloop.edge.kiosk.enrolment.uploads import Uploads
from signloop.edge.kiosk.visitor.phrases import load_phrases
from signloop.edge.recognisers.signs.contest.importing import read_label_map
from signloop.edge.recording.extraction import Extractor
from signloop.edge.sources import open_source

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Tür/schön.npz") for form in ("NFC", "NFD"))


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("stored", "listed"), [(DECOMPOSED, COMPOSED), (COMPOSED, DECOMPOSED), (DECOMPOSED, "TÜR\\Schön.NPZ")]
)
def test_a_listed_file_is_found_in_another_unicode_form_or_letter_case(tmp_path, stored, listed):
    touch(tmp_path, stored)
    (tmp_path / "Index.CSV").write_text(f"file,glosses,label\n{listed},a,a\n", encoding="utf-8")
    assert load_dataset(tmp_path).entries[0].path == load_image_set(tmp_path)[0].path == tmp_path / stored
    (tmp_path / "phrases.csv").write_text(f"glosses,text,video\na,A,{listed}\n", encoding="utf-8")
    assert load_phrases(tmp_path / "phrases.csv").signs["a"].video == tmp_path / stored


def test_a_name_that_may_mean_two_files_is_refused(tmp_path):
    touch(tmp_path, "Take.npz", "TAKE.npz")
    (tmp_path / "index.csv").write_text("file,glosses\ntake.npz,a\n")
    with pytest.raises(InputError, match=r"may mean 'TAKE\.npz' or 'Take\.npz'"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(("reader", "ending"), [(open_takes, b".mp4"), (load_image_set, b"/1.png")])
def test_labels_in_latin_1_are_refused(tmp_path, reader, ending):
    touch(tmp_path, os.fsdecode(b"caf\xe9" + ending), os.fsdecode(b"caf\xe8" + ending))
    with pytest.raises(InputError, match="is not UTF-8"):
        reader(tmp_path)


def test_whatever_plays_is_a_take_and_the_rest_is_named(tmp_path):
    (takes := tmp_path / "takes").mkdir()
    touch(tmp_path, "elsewhere/1.mp4", "takes/want.3gp", "takes/notes.txt", "takes/scan.pdf")
    (takes / "book").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "loop").symlink_to(takes)
    with av.open(str(takes / "wave.nut"), "w") as container:
        track = container.add_stream("mpeg4", 25, width=16, height=16)
        container.mux([*track.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))), *track.encode()])
    notes = []
    assert [one.glosses for one in open_takes(takes, warn=notes.append).entries] == [("book",), ("want",), ("wave",)]
    assert notes == ["Left out scan.pdf: not a video or a clip."]


@pytest.mark.parametrize(("filling", "cause"), [("\n", "over 1,100,000 lines"), (",", "a line of over 200,000")])
def test_an_index_of_endless_lines_or_cells_is_refused(tmp_path, filling, cause):
    (tmp_path / "index.csv").write_text("file,glosses\n" + filling * 30_000_000)
    with pytest.raises(InputError, match=cause):
        load_dataset(tmp_path)


def test_a_phrase_table_is_read_no_further_than_its_limit(tmp_path):
    (tmp_path / "phrases.csv").write_text("glosses,text\n" + "a,b\n" * 20_001 + "too,many,cells\n")
    with pytest.raises(InputError, match="over 20,000 rows"):
        load_phrases(tmp_path / "phrases.csv")


@pytest.mark.parametrize("sign", ["caf\udce9", "a\x1bb"])
def test_an_imported_label_must_be_text(tmp_path, sign):
    (tmp_path / "labels.json").write_text(json.dumps([sign]))
    with pytest.raises(InputError, match=r"not UTF-8|control character"):
        read_label_map(tmp_path / "labels.json")


def test_an_upload_that_was_not_finished_is_called_so(tmp_path):
    (tmp_path / "video.mp4").write_bytes(b"\0\0\0\x10ftypisom\0\0\0\0")
    with pytest.raises(InputError, match=r"^hello\.mp4: .* The recording was not finished"):
        Uploads(TakeStore(tmp_path), None).store(tmp_path / "video.mp4", "hello.mp4", ("hello",), "")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "PPM", "GIF"])
def test_a_photo_under_a_video_s_name_is_no_take(tmp_path, kind):
    Image.new("RGB", (64, 48), "teal").save(photo := tmp_path / "video.mp4", kind)
    with pytest.raises(InputError, match=r"^hello\.mp4: it is a photo"):
        Uploads(TakeStore(tmp_path / "takes"), None).store(photo, "hello.mp4", ("hello",), "")
    assert not list(tmp_path.glob("takes/**/*.mp4"))


def test_a_data_set_with_a_photo_under_a_video_s_name_is_refused(tmp_path):
    Image.new("RGB", (64, 48), "teal").save(tmp_path / "hello.MOV", "JPEG")
    with pytest.raises(InputError, match=r"hello\.MOV: it is a photo"):
        Extractor("pose").with_landmarks(open_takes(tmp_path).entries)


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_a_profile_may_have_any_line_end(tmp_path, ending):
    (tmp_path / "mine.toml").write_bytes(ending.join(["# Mine", "[camera]", "mirror = true", ""]).encode())
    assert open_profile(tmp_path / "mine.toml").camera.mirror is True


def test_an_index_is_read_no_further_than_its_first_wrong_row(tmp_path):
    (tmp_path / "index.csv").write_text("file,glosses,label\ngone.npz,a,a\ntoo,many,cells,here\n")
    for reader in (load_dataset, load_image_set):
        with pytest.raises(InputError, match="line 2: no such"):
            reader(tmp_path)


def test_a_wrong_row_in_an_index_of_images_is_named(tmp_path):
    touch(tmp_path, "a.png")
    (tmp_path / "index.csv").write_text("file,label\na.png,fist\na.png,open, palm\n")
    with pytest.raises(InputError, match="line 3: more cells"):
        open_source(tmp_path)


def test_text_that_states_no_size_is_refused_at_the_limit():
    with pytest.raises(InputError, match="over 32 MiB"):
        run("motions", signed("wave").clip, sentences="/dev/zero")


def test_a_list_in_place_of_a_file_is_refused():
    with pytest.raises(InputError, match="names: it is a list"):
        Pipeline("fingerspelling", names=["Anna"])


def test_a_packs_phrase_table_is_found_in_any_letter_case_and_has_a_limit(tmp_path):
    isl = load_pack("isl")
    shutil.copytree(isl.folder, tmp_path / "pack")
    table = (tmp_path / "pack/phrases.csv").rename(tmp_path / "pack/Phrases.CSV")
    assert load_pack(tmp_path / "pack").phrases == isl.phrases
    os.truncate(table, 2**30)
    with pytest.raises(InputError, match="over 32 MiB"):
        load_pack(tmp_path / "pack")
