"""The guide's parameter reference, generated from the models. results/parameters.py writes the checkout's copy."""

import json
import re
from typing import Any

from instability.plot.prose import plain
from instability.study.contents import Contents
from instability.study.params import read_params

_PROFILES = ("quick", "reference", "paper")


def typed(value: Any) -> str:
    """`value` as a params file and the command line both take it."""
    if isinstance(value, tuple) and any(item == "" or " " in str(item) for item in value):
        return f"'{json.dumps(value)}'"
    if isinstance(value, tuple):
        return ",".join(map(typed, value)) or "[]"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value) or '""'


def _shown(value: Any) -> str:
    """A long list may wrap after a comma. Only backticks keep the book from restyling quotes, dashes and dots."""
    text = typed(value)
    if "," not in text or re.search(r"""['"]|--|\.\.\.""", text):
        return f"`{text}`"
    return f"<code>{plain(text).replace(',', ',<wbr>')}</code>"


def reference_page(contents: Contents) -> str:
    profiles = [read_params(contents.params, name) for name in _PROFILES]
    lines = [
        "# Parameter reference",
        "",
        "Every key works in a params file, with `--set`, and with papermill's `-p`. "
        "The default is the `quick` profile's value, and other profiles are named where they differ. "
        'Each value can be typed back as it stands: `[]` is an empty list, and `""` is no text.',
    ]
    for group in contents.groups:
        lines += ["", f"## {group.__doc__}", "", "| Key | Meaning | Default |", "|---|---|---|"]
        for key, field in group.own_fields().items():
            default, *others = (_shown(getattr(profile, key)) for profile in profiles)
            changed = [
                f"{name}: {value}"
                for name, value in zip(_PROFILES[1:], others, strict=True)
                if value != default
            ]
            values = [default] if key in ("name", "profile") else [default, *changed]
            lines.append(f"| `{key}` | {' '.join(str(field.description).split())} | {'<br>'.join(values)} |")
    return "\n".join(lines) + "\n"


def with_anchors(page: str) -> str:
    """In the book, each key can be linked to and searched for."""
    return re.sub(r"(?m)^\| `(\w+)`", r'| <a id="\1" href="#\1"><code>{index}`!\1`</code></a>', page)
