import pytest
from helpers import said, signed

from signloop.edge import InputError, run, save_clip
from signloop.edge.sources import clip_stream, open_source, registry

CLIP = signed("wave").clip


@pytest.fixture
def studio(monkeypatch):
    def open_studio(request):
        return clip_stream(request.name, [CLIP]) if request.word == "studio" else None

    monkeypatch.setattr(registry, "SOURCES", [open_studio, *registry.SOURCES])


def test_a_registered_source_runs_by_its_name(motions, studio):
    events = list(run(motions, "studio"))
    assert (said(events), events[0]["source"]) == (["wave"], "studio")


@pytest.mark.parametrize("name", ["absent.png", "absent.mp4", "studio2"])
def test_what_no_source_claims_is_refused(studio, name):
    with pytest.raises(InputError, match="no such source"):
        open_source(name)


@pytest.mark.parametrize("name", ["takes.npz", "takes.png", "takes.mkv"])
def test_a_folder_is_a_data_set_whatever_its_name(tmp_path, name):
    (folder := tmp_path / name).mkdir()
    save_clip(CLIP, folder / "a.npz")
    (folder / "index.csv").write_text("file,glosses\na.npz,wave\n")
    assert [stream.name for stream in open_source(folder)] == ["a.npz"]
