"""The `instability` command. Heavy imports wait until a command needs them, so that --help is quick."""

import errno
import io
import os
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from instability.errors import InputError, printable
from instability.machine.memory import reserve_for_blas
from instability_tool import commands

if TYPE_CHECKING:
    from instability_sections.study import WholeStudy

# 1 is for a crossed threshold alone, though Python and typer would give it to any failure.
BAD_INPUT, FAILED, INTERRUPTED, CLOSED_PIPE = 2, 3, 130, 141
# PyTorch, threads and the loader of libraries raise no MemoryError.
_NO_MEMORY = (
    "(?i)out of memory|allocate memory|bad_alloc|failed to map segment|start new thread|launch worker thread"
)

app = typer.Typer(
    help="Study how much a retrained embedding changes the models built on it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ParamsOption = Annotated[
    str, typer.Option(metavar="NAME|FILE", help="quick, reference, paper, or a params file.")
]
DataOption = Annotated[str | None, typer.Option(metavar="DIR", help="Look for data here before downloading.")]
OutOption = Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")]
CacheOption = Annotated[
    str | None, typer.Option(metavar="DIR", help="Where downloads and finished jobs are kept.")
]
OnlyOption = Annotated[
    list[str] | None, typer.Option(metavar="SECTION", help="Run only this section. May repeat.")
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter. May repeat.")
]
JobsOption = Annotated[str | None, typer.Option(metavar="N", help="Worker processes. Default: one a core.")]


def _open_study(
    profile: str, settings: list[str] | None, scheduler: str | None = None, **flags: Any
) -> "WholeStudy":
    from instability_sections.contents import load_params
    from instability_sections.study import WholeStudy

    overrides = {key: value for key, value in flags.items() if value is not None}
    for setting in settings or []:
        key, equals, value = setting.partition("=")
        key = key.strip()
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in --set dims=25,50, not {setting!r}.")
        if key in overrides:
            raise InputError(f"{key} is set twice on the command line.")
        overrides[key] = value if key.endswith("_prompts") else value.strip()
    return WholeStudy(load_params(profile, overrides), scheduler=scheduler)


@app.command()
def book(
    params: ParamsOption = "quick",
    data: DataOption = None,
    out: OutOption = Path("_build"),
    cache: CacheOption = None,
    only: OnlyOption = None,
    settings: SetOption = None,
    jobs: JobsOption = None,
) -> None:
    """Train, execute the notebooks, and build the book."""
    study = _open_study(params, settings, data=data, cache=cache, jobs=jobs)
    from instability.book.build import build_book
    from instability_sections.bert.protocol.reach import within_reach

    if "bert" in study.contents.experiments_of(study.contents.chapters_named(only or [])):
        study = within_reach(study)
    print(f"Open {build_book(study, only or [], out).resolve().as_uri()}")


@app.command()
def sweep(
    params: ParamsOption = "quick",
    data: DataOption = None,
    out: OutOption = Path("_build"),
    cache: CacheOption = None,
    only: OnlyOption = None,
    settings: SetOption = None,
    jobs: JobsOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this dask scheduler.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the jobs and their cost; run nothing.")
    ] = False,
) -> None:
    """Train and write results.csv, with no book."""
    study = _open_study(params, settings, scheduler, data=data, cache=cache, jobs=jobs)
    from instability.study.sweep import describe_sweep, run_sweep

    if dry_run:
        print(describe_sweep(study, only or []))
    else:
        print(printable(f"Wrote {run_sweep(study, only or [], out)}"))


app.command()(commands.compare)
app.command()(commands.choose)
app.command()(commands.release)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # a terminal may not be able to show α, or a user's words
    try:
        reserve_for_blas()
        app()
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            print("\nStopped. Finished work is kept: the same command goes on from there.", file=sys.stderr)
        if stop.code == commands.THRESHOLD_CROSSED and not isinstance(stop.__context__, typer.Exit):
            sys.exit(CLOSED_PIPE if isinstance(stop.__context__, BrokenPipeError) else FAILED)
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or re.search(_NO_MEMORY, str(error)):
            _fail(f"This machine ran out of memory. {error}".strip(), BAD_INPUT)
        if isinstance(error, OSError):
            _fail(_explained(error), BAD_INPUT)
        traceback.print_exc()
        _fail("This is a fault in instability itself. The traceback above shows where.", FAILED)


def _explained(error: OSError) -> str:
    from platformdirs import user_cache_path

    cause = "The disk is full" if error.errno == errno.ENOSPC else error.strerror or str(error)
    if not error.filename:
        return cause
    path, cache = Path(str(error.filename)), user_cache_path("instability").resolve()
    is_cache = path.is_relative_to(cache) or cache.is_relative_to(path)
    advice = ". To keep the cache elsewhere, set INSTABILITY_CACHE." if is_cache else ""
    return f"{cause}: {printable(str(path))}{advice}"


def _fail(message: str, status: int) -> None:
    # A line break in an argument is part of a name. The message's own stay.
    for name in (argument for argument in sys.argv[1:] if "\n" in argument.strip()):
        message = message.replace(str(InputError(name)), printable(name))
    with suppress(OSError):  # the working folder may be gone
        message = re.sub(rf"(?<!\S){re.escape(f'{Path.cwd()}{os.sep}')}(?=\S)", "", message)
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(status)
