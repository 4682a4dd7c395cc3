"""How the readers' messages show a user's words, and ask for one part of a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from instability.errors import InputError, closest_name


def quoted(text: str | bytes) -> str:
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def some(words: Sequence[str]) -> str:
    return ", ".join(map(quoted, words[:3])) + (f" and {len(words) - 3:,} more" if len(words) > 3 else "")


def option(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')} (in Python, {keyword})"


@contextmanager
def refusing(cause: str, *kinds: type[Exception]) -> Iterator[None]:
    """A library's error becomes `cause` and that error's words. Parsers raise all kinds, which is the default."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except kinds or Exception as error:  # noqa: B030
        raise InputError(f"{cause}: {error}") from None


def pick_part(names: Sequence[str], wanted: str, name: str, noun: str) -> str:
    """The part of a file that `FILE::NAME` asked for, or its only one."""
    if not names:
        raise InputError(f"{name} holds no {noun}.")
    if wanted and wanted not in names:
        raise InputError(f"{name} has no {noun} {wanted!r}. The nearest is {closest_name(wanted, names)!r}.")
    if not wanted and len(names) > 1:
        how = f"{name}::{names[0]}" if Path(name).exists() else f"name it with {option('vector_column')}."
        raise InputError(f"{name} holds more than one {noun}: {some(names)}. Pick one: {how}")
    return wanted or names[0]
