"""Reads parameters from a profile, a file and overrides, and refuses bad ones before any work."""

import os
import re
from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from instability.data.text import read_text
from instability.errors import InputError, closest_name
from instability.machine.layout import project_root
from instability.plugins import names_plugin
from instability.study.fields import CODE, PATHS, RunParams

P = TypeVar("P", bound=RunParams, covariant=True)
# Keys of earlier releases whose experiments are gone. They changed no other result, so they are dropped.
_WITHDRAWN = {"forecast_runs"}


def profile_names() -> list[str]:
    return sorted(path.stem for path in (project_root() / "params").glob("*.yml"))


def profile_values(name: str) -> dict[str, Any]:
    """What that profile's own file sets."""
    return _read_yaml(project_root() / "params" / f"{name}.yml")


def read_params(model: type[P], profile: str | Path, overrides: Mapping[str, Any] | None = None) -> P:
    """The parameters of a profile or params file, with `overrides` laid over them."""
    overrides = dict(overrides or {})
    values = _overlay(model, _read_profile(model, overrides.pop("profile", profile), Path(), ()), overrides)
    try:
        return model(**values)
    except ValidationError as error:
        raise InputError("\n".join(dict.fromkeys(map(_explain, error.errors())))) from None


def _overlay(model: type[RunParams], base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    layer = {key: value for key, value in layer.items() if key not in _WITHDRAWN}
    for key in layer:
        if key not in model.model_fields:
            raise InputError(
                f"There is no parameter {key!r}. The nearest is {closest_name(key, model.model_fields)!r}."
            )
    return model.overlaid(base, layer)


def _read_profile(
    model: type[RunParams], profile: Any, folder: Path, children: tuple[Path, ...]
) -> dict[str, Any]:
    name, known = str(profile), profile_names()
    path = project_root() / "params" / f"{name}.yml" if name in known else folder / Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f"profile {name!r} is neither a params file nor one of {', '.join(known)}. "
            f"The nearest is {closest_name(name, known)!r}."
        )
    path = path.resolve()
    if path in children:
        raise InputError(f"{path} names itself as its profile, directly or through another file.")
    layer = _read_yaml(path)
    version = layer.get("params_version", 1)
    if isinstance(version, int) and version > 1:
        raise InputError(f"{path} has params_version {version}, which needs a newer release of instability.")
    parent = layer.pop("profile", None)
    if parent is None and path != project_root() / "params" / "quick.yml":
        parent = "quick"
    base = {} if parent is None else _read_profile(model, parent, path.parent, (*children, path))
    anchored = {
        key: _anchor(model.model_fields.get(key), key, value, path.parent) for key, value in layer.items()
    }
    return _overlay(
        model, base, {"name": path.stem, **anchored, "profile": name if name in known else str(path)}
    )


def _anchor(field: FieldInfo | None, key: str, value: Any, folder: Path) -> Any:
    """`value` with the paths that exist in `folder` made absolute. The rest may be built in, or in the data folder."""
    if field is None or not (PATHS in field.metadata or CODE in field.metadata):
        return value
    if isinstance(value, list):
        return [_anchor(field, key, item, folder) for item in value]
    if not isinstance(value, str) or not value:
        return value
    file, mark, member = value.partition("::")
    path = folder / Path(file).expanduser()
    if "," in value and field.annotation is not str and not path.exists():
        return _anchor(field, key, [item.strip() for item in value.split(",")], folder)
    is_path = names_plugin(value) if CODE in field.metadata else path.exists() or key in ("cache", "data")
    return os.path.normpath(path) + mark + member if is_path else value


class _UniqueKeyLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


@lru_cache
def _parsed(text: str) -> Any:
    return yaml.load(text, _UniqueKeyLoader)


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        layer = deepcopy(_parsed(read_text(path)))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if not isinstance(layer, dict | None):
        raise InputError(f"{path} must hold lines of `key: value`.")
    return layer or {}


def _explain(error: ErrorDetails) -> str:
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not error["loc"]:
        return f"{message}."
    key, value, context = error["loc"][0], error["input"], error.get("ctx", {})
    if error["type"] == "string_pattern_mismatch" and key == "device":
        message, context = "it should be auto, cpu, cuda or cuda:N", {"expected": "'auto' 'cpu' 'cuda'"}
    choices = re.findall(r"'([^']*)'", context.get("expected", ""))
    closest = repr(closest_name(value, choices)) if choices else context.get("ge", context.get("le"))
    hint = "" if closest is None else f" The nearest valid value is {closest}."
    return f"{key} cannot be {value!r}: {message.split(', unable to parse')[0].rstrip('.')}.{hint}"
