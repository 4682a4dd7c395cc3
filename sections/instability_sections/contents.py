"""The list of sections, and the flat parameters that they compose."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from instability.study.contents import Contents
from instability.study.params import read_params
from instability_sections import (
    bert,
    compare,
    kge,
    labels,
    measures,
    overview,
    remedies,
    robustness,
    search,
    sensitivity,
    theory,
    words,
)

CONTENTS = Contents(
    words.SECTION,
    measures.SECTION,
    theory.SECTION,
    kge.SECTION,
    bert.SECTION,
    robustness.SECTION,
    sensitivity.SECTION,
    remedies.SECTION,
    labels.SECTION,
    compare.SECTION,
    search.SECTION,
    overview.SECTION,
)


def load_params(profile: str | Path = "quick", overrides: Mapping[str, Any] | None = None) -> Any:
    """The parameters of a profile or params file, with `overrides` laid over them."""
    return read_params(CONTENTS.params, profile, overrides)
