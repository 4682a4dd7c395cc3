"""Writes a run's values into a notebook's parameters cell, so that the cell repeats the run."""

import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from instability.errors import printable
from instability.study.fields import written
from instability.study.study import Study

_ASSIGNMENT = re.compile(r"(\w+) = .*?(?:  # (.*))?")


def with_values(source: str, study: Study) -> str:
    """A file goes by its name alone, so a download runs in the folder that holds its params file."""
    params = study.params
    changed = study.profile(params.profile).differences(params)
    if params.linked_keys & {*changed}:
        changed = [*changed, *sorted(params.linked_keys - params.overruled_keys)]
    found = filter(None, map(_ASSIGNMENT.fullmatch, source.splitlines()))
    comments = dict.fromkeys(["profile"]) | {match[1]: match[2] for match in found}
    comments.pop("params_version", None)
    lines = ["# Parameters of this run. Any key of a params file may be added."]
    lines.append(f"# It runs with the version that built it: instability {version('instability')}.")
    for name in dict.fromkeys([*comments, *changed]):
        value, comment = written(getattr(params, name)), comments.get(name)
        text = _literal(value)
        if name == "profile" and _holds_path(value):
            comment = "keep this notebook in the same folder"
        elif name not in changed and (name in params.linked_keys or _holds_path(value)):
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
