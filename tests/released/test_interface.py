"""Programs and scripts that were written against the release keep working. Additions are free."""

import json

import numpy as np
import pytest
from released.interface import commands, python_names
from released.scenes import STORED

from signloop.edge import Clip, InputError, load_pack

RELEASED = json.loads((STORED / "interface.json").read_text())
# With no pose pack named, `convert` may choose one.
FREE_DEFAULTS = {("signloop.training.convert", "pose"), ("signloop convert", "--pose")}


def broken_calls(name, released, current):
    now = {parameter: (place, kind, default) for place, (parameter, kind, default) in enumerate(current)}
    for place, (parameter, kind, default) in enumerate(released):
        if parameter not in now:
            yield f"{name} has lost {parameter}"
            continue
        new_place, new_kind, new_default = now.pop(parameter)
        if new_kind not in (kind, "POSITIONAL_OR_KEYWORD") or ("POSITIONAL" in kind and new_place != place):
            yield f"{name} takes {parameter} in another way"
        if default not in (None, new_default) and (new_default is None or (name, parameter) not in FREE_DEFAULTS):
            yield f"{name} has {parameter}={new_default}, not {default}"
    for parameter, (_, kind, default) in now.items():
        if default is None and not kind.startswith("VAR_"):
            yield f"{name} now requires {parameter}"


def broken_flags(name, released, current):
    for flag, was in released.items():
        now = current.get(flag)
        if now is None:
            yield f"{name} has lost {flag}"
        elif now["values"] not in (was["values"], -1) or now["repeats"] < was["repeats"]:
            yield f"{name} takes {flag} in another way"
        elif not was["required"] and now["default"] != was["default"] and (name, flag) not in FREE_DEFAULTS:
            yield f"{name} has {flag} {now['default']} by default, not {was['default']}"
    for flag, now in current.items():
        if now["required"] and not released.get(flag, {}).get("required"):
            yield f"{name} now requires {flag}"


@pytest.mark.parametrize(
    ("part", "describe", "broken"), [("python", python_names, broken_calls), ("commands", commands, broken_flags)]
)
def test_nothing_public_is_removed_or_changed(part, describe, broken):
    released, current = RELEASED[part], describe()
    assert sorted(released.keys() - current.keys()) == []
    assert [text for name, was in released.items() if was for text in broken(name, was, current[name])] == []


def test_a_removed_moved_or_newly_required_parameter_is_noticed():
    packs, source, *options = released = RELEASED["python"]["signloop.edge.run"]
    assert not any(broken_calls("run", released, [*released, ["new", "KEYWORD_ONLY", "1"]]))
    for current in (released[:-1], [source, packs, *options], [*released, ["new", "KEYWORD_ONLY", None]]):
        assert any(broken_calls("run", released, current))


def test_what_the_public_classes_give_keeps_its_fields():
    contents = Clip(np.zeros(1), np.zeros((1, 1, 3)), ("neck",), np.zeros((1, 2, 21, 2))).contents
    fields = (contents.joint_names, contents.joint_dims, contents.hand_dims, contents.depth, contents.colour)
    assert fields == (("neck",), 3, 2, False, False)
    assert contents.lacking(load_pack("pose").manifest.inputs) == ["colour"]
    error = InputError("file", "it is empty", "Fill it.")
    assert isinstance(error, ValueError) and str(error) == "file: it is empty. Fill it."
