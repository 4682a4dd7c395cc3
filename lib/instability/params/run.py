"""Parameters that say where and how a run works. None of them changes a result."""

from typing import Annotated, Literal

from pydantic import Field

from instability.params.fields import PATHS, Group, Natural


class RunParams(Group):
    """Run"""

    params_version: Literal[1] = 1
    """The version of the params file format."""
    profile: str = "quick"
    """The profile or params file that gives every value that is not set."""
    name: Annotated[str, Field(min_length=1)] = "quick"
    """The run's name in captions and in the `source` column. A params file gives its own name."""
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    jobs: Natural = 0
    """Worker processes; 0 starts one a core."""
    cache: Annotated[str, PATHS] = ""
    """The folder for downloads and finished jobs. Default: `$INSTABILITY_CACHE`, or the user's cache folder."""
    data: Annotated[str, PATHS] = ""
    """A folder that is searched for data before anything is downloaded. Default: `$INSTABILITY_DATA`."""
