"""What groups of parameters are made of. The field types accept values as papermill, YAML and commands pass them."""

import ast
import re
from contextlib import suppress
from inspect import get_annotations
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
)
from pydantic.fields import FieldInfo

from instability.data.sources import Folders
from instability.errors import closest_name
from instability.plugins import Plugin, names_plugin
from instability.quantization import checked_bits


class Group(BaseModel):
    """Some of the parameters, under a title. A group inherits from those that its experiments use too.

    The study's parameters inherit from every group, so keys stay flat for papermill.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def own_fields(cls) -> dict[str, FieldInfo]:
        return {name: field for name, field in cls.model_fields.items() if name in get_annotations(cls)}

    def starting_with(self, prefix: str) -> dict[str, Any]:
        """The parameters whose names start with `prefix`, under the rest of their names."""
        return self.arguments(
            **{name.removeprefix(prefix): name for name, _ in self if name.startswith(prefix)}
        )

    def arguments(self, **names: str) -> dict[str, Any]:
        """A job's arguments, each the value of the parameter that it names. See `ADDED`."""
        fields = type(self).model_fields
        return {
            argument: getattr(self, name)
            for argument, name in names.items()
            if ADDED not in fields[name].metadata or getattr(self, name) != fields[name].default
        }


class Own(str):
    """A parameter that was given as FILE.py:NAME. It reads as NAME, which is what tables and figures call it."""

    plugin: Plugin


def written(value: Any) -> Any:
    """A parameter's value as a params file would give it."""
    if isinstance(value, tuple):
        return tuple(map(written, value))
    return f"{value.plugin.path}:{value}" if isinstance(value, Own) else value


def built_in_or_own(*built_in: str, taken: tuple[str, ...] = ()) -> PlainValidator:
    """One of those names, or a reader's function under a name that is not `taken`. Mark the field `CODE` too."""

    def validate(value: Any) -> str:
        value = written(value)
        if isinstance(value, str) and names_plugin(value):
            plugin = Plugin.named(value)
            if plugin.name in (*built_in, *taken):
                raise ValueError(f"the name {plugin.name!r} is taken. Give your function another")
            own = Own(plugin.name)
            own.plugin = plugin
            return own
        if not isinstance(value, str):
            raise ValueError("it should be a name. Put a function in a file, and give it as 'FILE.py:NAME'")
        if value not in built_in:
            raise ValueError(
                f"it should be {', '.join(built_in)}, or your own FILE.py:NAME. "
                f"The nearest valid value is {closest_name(value, built_in)!r}"
            )
        return value

    return PlainValidator(validate)


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number, not true or false")
    return value


def _whole(value: Any) -> Any:
    if isinstance(value, str) and "e" in value.lower():
        try:
            return float(value)  # 1e4
        except ValueError:
            pass
    return _no_flag(value)


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        text = value.strip()
        text = text[1:-1] if text[:1] + text[-1:] in ("[]", "()") else text
        return [item.strip().strip("'\"") for item in text.split(",") if item.strip()]
    return value if isinstance(value, list | tuple | range) else [value]


def _as_prompts(value: Any) -> Any:
    """A prompt keeps its spaces, and may hold commas itself."""
    if not isinstance(value, str) or not value:
        return _as_list(value)
    with suppress(SyntaxError, ValueError):
        quoted = ast.literal_eval(value.strip())
        return [quoted] if isinstance(quoted, str) else quoted
    if re.search(r"(^|,)[\s\[]*[‘’“”]", value):
        raise ValueError("it has curly quotation marks. Type straight ones, as in ['query: ', 'passage: ']")
    if re.search(r"""^\s*['"]|,\s|^\[[^\]]*,.*\]$""", value):
        raise ValueError(
            "it is unclear where a prompt ends. Quote each, as in ['query: ', 'Given this, find: ']"
        )
    return value.split(",")


def _distinct(values: tuple) -> tuple:
    repeated = [value for value in values if values.count(value) > 1]
    if repeated:
        raise ValueError(f"it lists {repeated[0]!r} twice")
    return values


def _not_empty(values: tuple) -> tuple:
    if not values:
        raise ValueError("it should list at least one value")
    return values


def _ascending(values: tuple) -> tuple:
    return tuple(sorted(_distinct(values)))


Count = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Natural = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
Seed = Annotated[int, Field(ge=0, le=2**31 - 1), BeforeValidator(_whole)]
Bits = Annotated[int, Field(ge=1, le=32), BeforeValidator(_whole), AfterValidator(checked_bits)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_no_flag)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(_no_flag)]
Share = Annotated[float, Field(gt=0, le=1), BeforeValidator(_no_flag)]
Probability = Annotated[float, Field(ge=0, lt=1), BeforeValidator(_no_flag)]

# Marks for tuple fields: `25,50`, `[25, 50]` and a lone `25` are all lists.
AS_LIST = BeforeValidator(_as_list)
DISTINCT = AfterValidator(_distinct)
ASCENDING = AfterValidator(_ascending)
NOT_EMPTY = AfterValidator(_not_empty)
# Marks a field that may hold paths. In a params file they are relative to that file.
PATHS = "paths"
# Marks a field that may name a reader's functions. Their files are relative likewise.
CODE = PlainSerializer(written)
# Marks a field that is younger than its stage. At its default it stays out of a job's arguments, and so of its
# key, so that stored results are still found. The stage must have the same default.
ADDED = "added"

Counts = Annotated[tuple[Count, ...], AS_LIST, ASCENDING, NOT_EMPTY]
Seeds = Annotated[tuple[Seed, ...], AS_LIST, ASCENDING, NOT_EMPTY]
SeedsOrNone = Annotated[tuple[Seed, ...], AS_LIST, ASCENDING]
Precisions = Annotated[tuple[Bits, ...], AS_LIST, ASCENDING, NOT_EMPTY]
Rates = Annotated[tuple[Positive, ...], AS_LIST, ASCENDING, NOT_EMPTY]
NonNegatives = Annotated[tuple[NonNegative, ...], AS_LIST, ASCENDING, NOT_EMPTY]
Shares = Annotated[tuple[Share, ...], AS_LIST, ASCENDING, NOT_EMPTY]
Prompts = Annotated[tuple[str, ...], BeforeValidator(_as_prompts)]
Names = Annotated[tuple[str, ...], AS_LIST, DISTINCT, NOT_EMPTY]


def switched_on(base: dict[str, Any], layer: dict[str, Any], switch: str, *prefixes: str) -> dict[str, Any]:
    """`base` leaves an experiment out if its `switch` is empty. Setting one of its keys restores the default."""
    is_wanted = any(key.startswith(prefixes) for key in layer)
    return {key: value for key, value in base.items() if value or key != switch or not is_wanted}


class RunParams(Group):
    """Run"""

    params_version: Annotated[Literal[1], BeforeValidator(lambda text: 1 if text == "1" else text)] = 1
    """The version of the params file format."""
    profile: str = "quick"
    """The profile or params file that gives every value that is not set."""
    name: Annotated[str, Field(min_length=1)] = "quick"
    """The run's name in captions and in the `source` column. A params file gives its own name."""
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`. `auto` uses a GPU only for the jobs that should be faster there."""
    jobs: Natural = 0
    """Worker processes; 0 starts one a core."""
    cache: Annotated[str, PATHS] = ""
    """The folder for downloads and finished jobs. Default: `$INSTABILITY_CACHE`, or the user's cache folder."""
    data: Annotated[str, PATHS] = ""
    """A folder that is searched for data before anything is downloaded. Default: `$INSTABILITY_DATA`."""

    # Setting one of these resets the others.
    linked_keys: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def overlaid(cls, base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
        """A profile's values, with those of a params file or a command laid over them."""
        return base | layer

    @property
    def overruled_keys(self) -> set[str]:
        """The keys that may not be set beside these values."""
        return set()

    @property
    def folders(self) -> Folders:
        return Folders.of(self.cache, self.data)

    @property
    def own_steps(self) -> dict[str, Own]:
        """The steps of the protocol that a reader's functions replace, by key."""
        return {key: value for key, value in self if isinstance(value, Own)}

    def with_built_in_steps(self) -> Self:
        return self.model_copy(update={key: type(self).model_fields[key].default for key in self.own_steps})

    def differences(self, other: "RunParams") -> list[str]:
        """The keys whose values differ, among those that can change a result."""
        differing = (key for key, value in self if written(value) != written(getattr(other, key)))
        return [key for key in differing if key not in RunParams.model_fields]


class TuningParams(RunParams):
    """Splits and tuning"""

    split_seed: Seed = 0
    """Decides the 80/10/10 split of a task that has none."""
    tuning_seeds: Seeds = (0,)
    """A rate's validation score is the mean over these seeds."""
