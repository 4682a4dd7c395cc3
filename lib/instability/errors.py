"""The errors that a user can mend. They print as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A parameter, file or array cannot be used. The message names the cause."""

    def __str__(self) -> str:
        return "\n".join(map(printable, super().__str__().split("\n")))

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: notebooks and papermill show this in place of a traceback.
        return [f"{type(self).__name__}: {self}"]


class JobError(InputError):
    """Some jobs of a sweep failed. The others finished and are in the store."""


def printable(text: str) -> str:
    """`text` with its control characters spelt out, since a terminal would obey them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def closest_name(name: object, valid: Iterable[str]) -> str:
    """The valid name that is spelt most like `name`."""
    return get_close_matches(str(name).lower(), list(valid), n=1, cutoff=0)[0]
