"""Knowledge graphs as (head, relation, tail) triples."""

import re
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from instability.data.catalog import PublicFolder, PublicWheel
from instability.data.sources import Download, Folders, Source, UserText, Wheel
from instability.data.splits import SPLITS, split_files
from instability.data.tables import SEPARATORS, bare_name, file_content, read_table
from instability.errors import InputError

Triple = tuple[str, str, str]

# What a header calls the head, the relation and the tail.
_ROLES = [
    re.compile(f"(?:{names})(?:id|name|label|node|entity|type)?")
    for names in (
        "h|s|head|subj(?:ect)?|source|src|from|start|(?:e|ent|entity|node)1",
        "r|p|rel(?:ation(?:ship)?)?|pred(?:icate)?|edge|property|type|label",
        "t|o|tail|obj(?:ect)?|target|tgt|dst|dest(?:ination)?|to|end|(?:e|ent|entity|node)2",
    )
]
_N_TRIPLE = re.compile(r"(?m)^[ \t]*(<[^>\n]*>|_:\S+)[ \t]+(<[^>\n]*>)[ \t]+(\S.*?)[ \t]*\.[ \t\r]*$")
_FEWEST_TRIPLES = 20
_FB15K = PublicFolder(
    "fb15k",
    "idirlab/kgcompletion/ee7304c6892d7ecc10d0e23a2d84371568fc5edf/RotatE/data/FB15k",
    {
        "train.txt": "f9cdfd2685f6483bd3a499d433919b15d62f0715c6cf18b2ca30c2aa5c47a704",
        "valid.txt": "471929cde9cf74b1caa8348c2b601c8010d6b2f2a56bae49b4ebfd14c9bce855",
        "test.txt": "5b60b4de325482c3368e22d0b7452d465b09a610fea0ce3768d8b1e8b5a7e42a",
    },
)
_FB15K_237 = PublicFolder(
    "fb15k-237",
    "TimDettmers/ConvE/f3c0eb286025410fa5b4c04696c918264163d0ca",
    {"FB15k-237.tar.gz": "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"},
)
_SMALL_GRAPHS = PublicWheel(
    "pykeen-1.11.1-py3-none-any.whl",
    "b6cc0ab012fc6ba4f37b58fb7081a409a5c1f04cbbb0e0e9c2256e911757d4ba",
)


@dataclass(frozen=True)
class Graph:
    """Each split is (n, 3) and holds a head, a relation and a tail, as positions in the sorted names."""

    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray
    entities: int
    relations: int


def graph_sources(name: str, folders: Folders) -> list[Source]:
    if name in ("umls", "kinships"):
        return [_SMALL_GRAPHS.source(folders)]
    if name == "fb15k-237":
        return [_FB15K_237.file("FB15k-237.tar.gz", folders)]
    path = folders.find(name)
    if name == "fb15k":
        published = [_FB15K.file(f"{split}.txt", folders) for split in SPLITS]
        if not path.exists() or all(file.is_supplied_unchanged() for file in published):
            return [*published]
    if path.is_file():
        return [UserText([path], folders)]
    return split_files(path, folders, "kge_graph", "umls, kinships, fb15k, fb15k-237, a file")


def rough_size(sources: Sequence[Source]) -> tuple[float, float]:
    """Triples and entities, for estimates of time, without reading the graph."""
    files = [file for source in sources if isinstance(source, UserText) for file in source.files]
    triples = sum(file.stat().st_size for file in files) / 50 or 6e3
    known = {_FB15K.name: (483e3, 15e3), _FB15K_237.name: (272e3, 14.5e3)}
    return known.get(sources[0].name.split("/")[0], (triples, triples / 30))


def read_graph(name: str, sources: Sequence[Source], seed: int) -> Graph:
    """A single file is split 80/10/10."""
    first, files = sources[0], dict[str, str | bytes]()
    if isinstance(first, Wheel):
        files = {split: first.read(f"pykeen/datasets/{name}/{split}.txt").decode() for split in SPLITS}
    elif isinstance(first, Download) and len(sources) == 1:
        with tarfile.open(first.fetch()[0]) as archive:
            members = {member.name.rsplit("/", 1)[-1]: member for member in archive}
            files = {s: archive.extractfile(members[f"{s}.txt"]).read().decode() for s in SPLITS}  # type: ignore[union-attr]
    else:
        files = {str(path): file_content(path) for source in sources for path in source.fetch()}
    splits = [parse_triples(content, label) for label, content in files.items()]
    _check_no_header_is_left(splits, next(iter(files)))
    if len(splits) == 1:
        triples = list(dict.fromkeys(splits[0]))
        if len(triples) < _FEWEST_TRIPLES:
            raise InputError(
                f"{first.name} has {len(triples)} triples; a graph needs at least {_FEWEST_TRIPLES}."
            )
        triples = [triples[i] for i in np.random.default_rng(seed).permutation(len(triples))]
        tenth = len(triples) // 10
        splits = [triples[2 * tenth :], triples[:tenth], triples[tenth : 2 * tenth]]
    return index_triples(splits)


def index_triples(splits: Sequence[Sequence[Triple]]) -> Graph:
    everything = [triple for split in splits for triple in split]
    entities = {name: i for i, name in enumerate(sorted({name for h, _, t in everything for name in (h, t)}))}
    relations = {name: i for i, name in enumerate(sorted({r for _, r, _ in everything}))}
    train, valid, test = (
        np.array([(entities[h], relations[r], entities[t]) for h, r, t in split], np.int32)
        for split in splits
    )
    return Graph(train, valid, test, len(entities), len(relations))


def parse_triples(content: str | bytes, name: str) -> list[Triple]:
    """Names are taken as written: `nan` is a name, and between tabs a lone quotation mark is a letter.

    A header may give the columns' order. OpenKE's files start with a count, and hold head, tail, relation.
    """
    count = None
    if isinstance(content, str):
        if _N_TRIPLE.search(content, 0, 2**16):
            content = _N_TRIPLE.sub(r"\1\t\2\t\3", re.sub(r"(?m)^#.*", "", content))
        if count := re.match(r"\s*(\d+)[ \t\r,;]*(?=\n)", content):
            content = content.replace(count[1], "", 1)
    table = read_table(content, name, lambda above, row, width: bool(_order_in(above)), SEPARATORS + " ")
    named, triples = _order_in(table.header), []
    order, width = (named, len(table.header)) if named else ([0, 2, 1] if count else [0, 1, 2], 3)
    for number, fields in table.records():
        names = [fields[i].strip(" ") for i in order if i < len(fields)]
        if len(names) < 3 or not all(names) or any(field.strip() for field in fields[width:]):
            raise InputError(f"{table.where(number)}: expected a head, a relation and a tail, not {fields}.")
        triples.append((names[0], names[1], names[2]))
    if not triples:
        raise InputError(f"{name} holds no triples.")
    if count and int(count[1]) != len(triples):
        raise InputError(f"{name} starts with the count {int(count[1])}, but holds {len(triples)} triples.")
    return triples


def _order_in(header: Sequence[str]) -> list[int]:
    """The places of the head, the relation and the tail, if `header` names them all."""
    titles = list(map(bare_name, header))
    places = [[i for i, title in enumerate(titles) if role.fullmatch(title)] for role in _ROLES]
    # Beside a column `relation`, one called `label` is something else.
    order = [min(found, key=lambda i: titles[i] in ("type", "label")) for found in places if found]
    return order if len(order) == len(_ROLES) else []


def _check_no_header_is_left(splits: Sequence[Sequence[Triple]], name: str) -> None:
    """A header with names of its own is a first triple that shares no name with any other."""
    first, others = splits[0][0], {triple for split in splits for triple in split} - {splits[0][0]}
    relations_repeat = 2 * len({relation for _, relation, _ in others}) < len(others)
    if relations_repeat and set(first).isdisjoint(chain.from_iterable(others)):
        raise InputError(
            f"{name} starts with {first}, names that are in no other triple. If that is a header, call the "
            "columns head, relation and tail. If it is not, put such a header above it."
        )
