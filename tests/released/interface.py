"""The public Python names and the commands, as plain data."""

import dataclasses
import importlib
import inspect

import typer.main

from signloop.cli.main import app

PACKAGES = ("signloop.edge", "signloop.training", "signloop.export")


def parameters(function):
    """In order, each as its name, its kind and its default. The default is None where it is required."""
    return [
        [one.name, one.kind.name, None if one.default is one.empty else repr(one.default)]
        for one in inspect.signature(function).parameters.values()
    ]


def python_names():
    """A function or a class has its parameters. A field or a property has None."""
    names = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            path, value = f"{package.__name__}.{name}", getattr(package, name)
            is_described = inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, dict))
            names[path] = parameters(value) if is_described else None
            if dataclasses.is_dataclass(value):
                for member in {*dir(value), *(field.name for field in dataclasses.fields(value))}:
                    if not member.startswith("_"):
                        method = getattr(value, member, None)
                        names[f"{path}.{member}"] = parameters(method) if inspect.isfunction(method) else None
    return dict(sorted(names.items()))


def commands(command=None, path="signloop"):
    """Each command's parameters by flag. An argument goes by its position."""
    command, own = command or typer.main.get_command(app), {}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        values = 0 if getattr(one, "is_flag", False) else one.nargs
        described = {"values": values, "repeats": one.multiple, "required": one.required, "default": str(one.default)}
        flags = [f"argument {arguments.index(one) + 1}"] if one in arguments else [*one.opts, *one.secondary_opts]
        own |= dict.fromkeys(flags, described)
    found = {path: own}
    for name, below in getattr(command, "commands", {}).items():
        found |= commands(below, f"{path} {name}")
    return found
