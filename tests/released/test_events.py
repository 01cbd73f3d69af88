"""Each kind of pack gives the events that the release gave."""

import json

import pytest
from released.comparing import SLACK_FRAMES, differences
from released.scenes import SCENES, reference


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return tmp_path_factory.mktemp("scenes")


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_gives_its_reference_events(name, inputs):
    found = differences(list(SCENES[name](inputs)), reference(name))
    assert not found, "\n".join(found)


@pytest.mark.parametrize(("late_frames", "passes"), [(SLACK_FRAMES, True), (SLACK_FRAMES + 1, False)])
def test_events_may_come_a_little_late_and_with_new_fields(late_frames, passes):
    *events, summary = reference("commands")
    late = [one | {"frame": one["frame"] + late_frames, "t": one["t"] + late_frames / 30, "new": 1} for one in events]
    assert (differences([*late, summary], reference("commands")) == []) == passes


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("signs-joints", '"clap"', '"wave"'),
        ("gestures", '"peace"', '"rock"'),
        ("gestures", '"box": [', '"box": [1'),
        ("pose", '"left"', '"right"'),
        ("pose", '"id": 1', '"id": 2'),
        ("pose", '"landmarks": [[', '"landmarks": [[1'),
        ("masks", '"polygons"', '"outlines"'),
        ("commands", '"go"', '"reverse"'),
        ("commands", '"disarmed"', '"armed"'),
    ],
)
def test_a_change_of_meaning_is_noticed(name, old, new):
    events = reference(name)
    half = len(events) // 2 if len(events) > 100 else 0
    changed = events[:half] + json.loads(json.dumps(events[half:]).replace(old, new))
    assert differences(changed, events)
