import pytest
from helpers import signed

from signloop.edge import InputError, run
from signloop.edge.sinks import registry

CLIP = signed("wave").clip.select(slice(5))


class Notebook:
    def __init__(self):
        self.events, self.closed_with = [], []

    def put(self, event):
        self.events.append(event)

    def close(self, error=None):
        self.closed_with.append(error)


@pytest.fixture
def notebook(monkeypatch):
    sink = Notebook()
    monkeypatch.setattr(registry, "SINKS", [*registry.SINKS, lambda settings: sink])
    return sink


def test_a_registered_sink_gets_its_own_copy_of_every_event(motions, notebook):
    events = list(run(motions, CLIP, frames=True))
    assert (notebook.events, notebook.closed_with) == (events, [None])
    events[-1].clear()
    assert notebook.events[-1]["type"] == "summary"


def test_a_sink_is_closed_although_no_event_was_read(motions, notebook):
    run(motions, CLIP).close()
    assert (notebook.events, notebook.closed_with) == ([], [None])


def test_a_sink_learns_what_ended_the_run_and_old_captions_survive(motions, notebook, tmp_path):
    (captions := tmp_path / "old.srt").write_text("old")
    with pytest.raises(InputError) as raised:
        list(run(motions, [CLIP, "no clip"], captions=captions))
    assert (notebook.closed_with, captions.read_text()) == ([raised.value], "old")


def test_a_sink_that_is_refused_closes_those_before_it(motions, notebook):
    def refuse(settings):
        raise InputError("sink", "it can't be opened", "Choose another.")

    registry.SINKS.append(refuse)
    with pytest.raises(InputError) as raised:
        run(motions, CLIP)
    assert notebook.closed_with == [raised.value]


def test_a_sink_that_fails_to_close_leaves_no_other_open():
    first, second = Notebook(), Notebook()
    first.close = lambda error: 1 / 0
    with pytest.raises(ZeroDivisionError):
        list(registry.copied_to([first, second], iter([])))
    assert second.closed_with == [None]
