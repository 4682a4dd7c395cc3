"""Writes a run's values into a notebook's parameters cell, so that the cell repeats the run."""

import json
import re
from pathlib import Path
from typing import Any

from instability.errors import printable
from instability.params import Params, load_params

_ASSIGNMENT = re.compile(r"(\w+) = .*?(?:  # (.*))?")
# Setting one of these resets the others, so they are set only if the run changed one.
_CORPUS = {"corpus", "old_corpus", "old_fraction", "corpus_share"}


def with_values(source: str, params: Params) -> str:
    """A file goes by its name alone, so a download runs in the folder that holds its params file."""
    changed = load_params(params.profile).differences(params)
    if _CORPUS & {*changed}:
        changed = [*changed, *sorted(_CORPUS - {"old_fraction" if params.old_corpus else ""})]
    found = filter(None, map(_ASSIGNMENT.fullmatch, source.splitlines()))
    comments = dict.fromkeys(["profile"]) | {match[1]: match[2] for match in found}
    comments.pop("params_version", None)
    lines = ["# Parameters of this run. Any key of a params file may be added."]
    for name in dict.fromkeys([*comments, *changed]):
        value, comment = getattr(params, name), comments.get(name)
        text = _literal(value)
        if name == "profile" and _holds_path(value):
            comment = "keep this notebook in the same folder"
        elif name not in changed and (name in _CORPUS or _holds_path(value)):
            text, comment = "None", f"the profile's {text}"
        lines.append(f"{name} = {text}" + (f"  # {comment}" if comment else ""))
    return "\n".join(lines)


def _holds_path(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_holds_path, value))
    return isinstance(value, str) and Path(value).is_absolute()


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return printable(json.dumps(Path(value).name if _holds_path(value) else value, ensure_ascii=False))
    return repr(value).removesuffix(".0")
