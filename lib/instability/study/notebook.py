"""Reads a notebook's parameters cell, and checks a chapter's own lines against the library."""

import ast
import json
import re
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from instability.errors import InputError
from instability.plot.prose import plain, say
from instability.study.fields import RunParams
from instability.study.study import Study

S = TypeVar("S", bound=Study)
# A line of a notebook's own parameters cell, in the checkout and in a download.
_OWN_MARK = re.compile(r"(?m)^ *# Parameters(\.| of this run\.)")
# papermill injects a cell with the first of these. The second finds a cell whose mark was deleted.
_OTHER_MARK = re.compile(r"(?m)^ *# Parameters$|^profile *[=:]")
_ALSO_CALLED = {"dims": ("_widths", "_dim"), "seeds": ("_seed",)}


def is_parameters_cell(source: str) -> bool:
    return bool(_OWN_MARK.search(source) or _OTHER_MARK.search(source))


def _parameter_names(namespace: dict[str, Any]) -> list[str]:
    """papermill only warns of a name that it does not know, so the names are read from the cells' source."""
    names: list[str] = []
    for source in filter(is_parameters_cell, reversed(namespace.get("In", []))):
        names = _assigned_names(source) + names
        if _OWN_MARK.search(source):
            break  # anything before it is from an earlier run
    if not names:
        raise InputError("Run the parameters cell first. It has a line that starts '# Parameters.'")
    return list(dict.fromkeys(names))


def _assigned_names(source: str) -> list[str]:
    names = []
    for line in ast.parse(source).body:
        match line:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Call() | ast.Constant()):
                continue  # a magic is a call by now
            case ast.Assign(targets):
                nodes = [node for target in targets for node in ast.walk(target)]
            case ast.AugAssign(target=target) | ast.AnnAssign(target=target, value=ast.expr()):
                nodes = [target]
            case _:
                typed = ast.unparse(line).splitlines()[0]
                raise InputError(f"`{typed}` sets nothing. In the parameters cell, write `name = value`.")
        names += [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return names


def given_parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """What the latest parameters cells assigned, misspelt names included. None means "not set"."""
    return {name: namespace[name] for name in _parameter_names(namespace) if namespace[name] is not None}


def unused_parameters(study: Study, chapter: str) -> list[str]:
    """The parameters that differ from the profile's, and change nothing in `chapter`."""
    contents, profile = study.contents, study.profile(study.params.profile)
    experiments = contents.experiments_of([chapter])
    read = {name for experiment in experiments for name in contents.experiments[experiment].read_with}

    def plan(params: RunParams) -> list[str]:
        return [cell.job.key for experiment in experiments for cell in contents.plan(experiment, params)]

    profile = contents.params_for(experiments, profile)
    changed = [name for name in profile.differences(study.params) if name not in read]
    ours = changed and plan(study.params)
    return [n for n in changed if plan(study.params.model_copy(update={n: getattr(profile, n)})) == ours]


def for_chapter(study: S, chapter: str) -> S:
    """A chapter that cannot use a reader's quantizer and model throughout uses neither, and its page says so."""
    params = study.contents.params_for(study.contents.experiments_of([chapter]), study.params)
    if params.own_steps == study.params.own_steps:
        return study
    steps, own = (plain(" and ".join(names)) for names in zip(*study.params.own_steps.items(), strict=True))
    say(f"**This chapter uses the built-in {steps}, and not your {own}.**")
    return replace(study, params=params)


def show_parameters(study: Study, namespace: dict[str, Any], chapter: str) -> None:
    """Shows the values in use, and speaks up about one that would change nothing."""
    names, given, notes = _parameter_names(namespace), given_parameters(namespace), []
    # A whole params file, as papermill's -f passes it, is meant for every chapter.
    for name in [] if "params_version" in given else unused_parameters(study, chapter):
        meant = [other for other in names if other.endswith((f"_{name}", *_ALSO_CALLED.get(name, ())))]
        note = f"{name} changes nothing in this chapter." + (f" Set {meant[0]} instead." if meant else "")
        if meant and meant[0] not in given:
            raise InputError(note)
        if name in given:
            notes.append(f"**{plain(note)}**")
    values = study.params.model_dump(mode="json", exclude={"profile", "params_version"})
    values = {name: values[name] for name in names if name in values}
    listing = "; ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
    opening = f"This is {study.label}: {listing}." if values else f"This is {study.label}."
    say("\n\n".join([plain(opening), *notes]), passing=True)


def agree(ours: Any, expected: Any, tolerance: float = 1e-6) -> None:
    """Stops the notebook unless a chapter's own lines give what the library gives."""
    np.testing.assert_allclose(ours, expected, rtol=tolerance, atol=tolerance)
    print(f"They agree: the largest difference is {np.max(np.abs(np.subtract(ours, expected))):.1g}.")
