"""Options that are on or off. Python would take any text for on, also "false"."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

from signloop.edge.core.errors import InputError

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, int | np.integer | np.bool_ | None):
        raise InputError(name, f"it is a {type(value).__name__}", "Give True or False.")


def checks_flags(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a public function: each keyword that is annotated as a bool is checked before anything is done."""
    parameters = inspect.signature(function).parameters
    flags = [name for name, parameter in parameters.items() if parameter.annotation in (bool, bool | None)]

    @wraps(function)
    def checked(*arguments: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        for name in flags:
            check_flag(name, options.get(name))
        return function(*arguments, **options)

    return checked
