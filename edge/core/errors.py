"""The one error that users are meant to see, and the one that ends a run when a part beside the loop hangs."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user gave can't be used. The message names the file, the cause and the remedy."""

    def __init__(self, subject: object, cause: str, remedy: str) -> None:
        super().__init__(subject, cause, remedy)

    def __str__(self) -> str:
        subject, cause, remedy = self.args
        return f"{subject}: {cause.rstrip('.')}. {remedy}"


class PackError(InputError):
    """The packs of a run can't be loaded, or don't fit its source or profile. Other packs might."""


class HangError(RuntimeError):
    """A thread is stuck in a library's call. Only the end of the process frees what it holds."""


@contextmanager
def as_pack_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise PackError(*error.args) from error
