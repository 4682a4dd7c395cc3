"""The results table: one number a row, and no null key."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from instability.errors import InputError

FORMAT_VERSION = 1
NONE = "none"
KEYS = [
    *("source", "section", "variant", "algorithm", "dim", "bits", "seed"),
    *("task", "split", "metric", "setting"),
]
_WHOLE_KEYS = ["dim", "bits", "seed"]
_DEFAULTS = {"variant": "base", "task": NONE, "split": NONE, "setting": NONE}
_TEXT_KEYS = [key for key in KEYS if key not in _WHOLE_KEYS]
# What a spreadsheet would run gets an apostrophe in front, and so does what looks as if it had got one.
_FORMULA = r"'*(?:[\t\r]|\s*(?:[=@]|[-+](?![\d.]+$)))"


def setting_label(value: float | str) -> str:
    """α or k as the `setting` column spells it: 3 and 3.0 are both "3"."""
    return value if isinstance(value, str) else f"{value:.12g}"


def make_table(rows: Iterable[Mapping[str, Any]], **shared: Any) -> pd.DataFrame:
    """A checked table of `rows`, each completed by the `shared` keys and then by the defaults."""
    table = pd.DataFrame([{**_DEFAULTS, **shared, **row} for row in rows], columns=[*KEYS, "value"])
    table["setting"] = table["setting"].map(setting_label)
    return _valid(table)


def _valid(table: pd.DataFrame) -> pd.DataFrame:
    faults = {
        "a missing key": table[KEYS].isna().any(axis=1),
        "a repeated key": table.duplicated(KEYS),
        "a value that is not finite": ~np.isfinite(table["value"].astype(float)),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"the results table has {fault}: {table[rows].iloc[0].to_dict()}")
    return table.astype(dict.fromkeys(_WHOLE_KEYS, "int64") | {"value": "float64"}).reset_index(drop=True)


def select(table: pd.DataFrame, /, **wanted: Any) -> pd.DataFrame:
    """The rows whose columns have the wanted values; a list or tuple allows several."""
    keep = np.ones(len(table), bool)
    for column, value in wanted.items():
        keep &= table[column].isin(value if isinstance(value, list | tuple) else [value]).to_numpy()
    return table[keep]


def _substituted(frame: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    """`re.sub` on every text. A table has few distinct ones, and as a rule none matches."""
    texts = {text for _, column in frame.select_dtypes(exclude="number").items() for text in column.unique()}
    changed = {
        t: re.sub(pattern, replacement, t) for t in texts if isinstance(t, str) and re.match(pattern, t)
    }
    return frame.replace(changed) if changed else frame


def spreadsheet_text(frame: pd.DataFrame, float_format: str | None = None) -> str:
    """CSV in which no text is a formula."""
    formula = f"^(?={_FORMULA})"
    escaped = _substituted(frame, formula, "'").set_axis(
        [re.sub(formula, "'", name) for name in frame.columns], axis=1
    )
    return escaped.to_csv(index=False, lineterminator="\n", float_format=float_format)


def to_csv(table: pd.DataFrame) -> str:
    return spreadsheet_text(_valid(table).assign(format_version=FORMAT_VERSION))


def read_csv(path: str | Path) -> pd.DataFrame:
    try:
        text = dict.fromkeys(_TEXT_KEYS, str)
        # pandas 2 loses a float's last digits.
        table = pd.read_csv(path, dtype=text, keep_default_na=False, converters={"value": float})
        missing = [column for column in [*KEYS, "value", "format_version"] if column not in table]
        if missing:
            raise ValueError(f"it has no column {missing[0]!r}")
        if (table.pop("format_version") <= FORMAT_VERSION).all():
            return _valid(_substituted(table, f"^'(?={_FORMULA})", ""))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a results table: {str(error).strip()}") from None
    raise InputError(f"{path} was written by a newer release of instability; upgrade to read it")
