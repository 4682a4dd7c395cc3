"""The corpora that a study can name, as lines of text."""

import random
from itertools import chain
from pathlib import Path

from instability.data.corpora import MOVIE_REVIEWS, DocumentLines, file_lines, movie_reviews
from instability.data.sources import Folders, Source, UserText, Wheel
from instability.errors import InputError, closest_name
from instability_sections.words.data.wikipedia import SNAPSHOT_NAMES, Snapshot, wikipedia_snapshot

_FEWEST_WORDS_A_LINE = 10
_PAPER_DUMPS = ("enwiki-2017", "enwiki-2018")


class AwaitedDump(Source):
    """A dump that only the user can supply, and has not yet. A dry run can plan with it."""

    def __init__(self, name: str) -> None:
        self.name, self.identity = name, f"awaited {name}"

    def fetch(self) -> list[Path]:
        how = f"Run wikiextractor on the dump, put its output in DIR/{self.name}, and pass --data DIR."
        raise InputError(f"{self.name} is not in the data folder. {how}")


def corpus_source(names: tuple[str, ...], folders: Folders, key: str = "corpus") -> Source:
    if names == ("imdb",):
        return MOVIE_REVIEWS.source(folders)
    if len(names) == 1 and names[0] in SNAPSHOT_NAMES:
        return wikipedia_snapshot(names[0], folders)
    paths = [folders.find(name) for name in names]
    if len(names) == 1 and names[0] in _PAPER_DUMPS and not paths[0].exists():
        return AwaitedDump(names[0])
    for name, path in zip(names, paths, strict=True):
        if not path.exists():
            raise InputError(
                f"{key} names {name!r}, which is no file or folder, here or in the data folder. "
                f"The nearest built-in corpus, which must stand alone, is "
                f"{closest_name(name, ('imdb', *SNAPSHOT_NAMES))!r}."
            )
    return UserText(paths, folders)


def rough_token_count(source: Source) -> float:
    """For estimates of time and disk, without reading the text."""
    if isinstance(source, UserText):
        packed = (".gz", ".bz2", ".xz")
        return sum(file.stat().st_size * (3 if file.suffix in packed else 1) for file in source.files) / 5.2
    if isinstance(source, Snapshot):
        return source.count * 1.9e5
    return 7.1e6 if isinstance(source, Wheel) else 4.5e9


def corpus_lines(source: Source) -> DocumentLines:
    if isinstance(source, Wheel):
        reviews = [row["text"] for row in movie_reviews(source) if row["source"] == "imdb"]
        random.Random(0).shuffle(reviews)  # the file is sorted by label
        return ((review, review.replace("<br />", " ")) for review in reviews)
    if not isinstance(source, Snapshot):
        return chain.from_iterable(map(file_lines, source.fetch()))
    return (
        (page, line)
        for path in source.fetch()
        for page, line in file_lines(path, "utf_8")
        if int(page) <= source.last_page and len(line.split()) >= _FEWEST_WORDS_A_LINE
    )
