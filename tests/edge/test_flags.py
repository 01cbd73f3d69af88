"""On-or-off options of the Python API."""

import inspect

import numpy as np
import pytest
from helpers import said, signed

from signloop import edge, export, training
from signloop.edge import InputError, run


@pytest.mark.parametrize("package", [edge, export, training])
def test_text_for_any_flag_is_refused_before_anything_is_done(package):
    public = [getattr(package, name) for name in package.__all__]
    flags = [
        (function, parameter.name)
        for function in public
        if inspect.isfunction(function) or function is edge.Pipeline
        for parameter in inspect.signature(function).parameters.values()
        if "bool" in str(parameter.annotation)
    ]
    assert flags
    for function, name in [*flags, (training.evaluate, "stored_joints")]:
        needed = [
            None
            for one in inspect.signature(function).parameters.values()
            if one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD
        ]
        with pytest.raises(InputError, match=f"^{name}: it is a str. Give True or False"):
            function(*needed, **{name: "false"})


@pytest.mark.parametrize(("mirror", "gloss"), [(0, "swipe_left"), (None, "swipe_left"), (np.True_, "swipe_right")])
def test_a_number_or_none_still_serves_as_a_flag(motions, mirror, gloss):
    assert said(run(motions, signed("swipe_left").clip, mirror=mirror)) == [gloss]
