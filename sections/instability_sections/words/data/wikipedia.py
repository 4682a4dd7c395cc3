"""Snapshots of the same Wikipedia articles in 2015, 2018 and 2020, as three people extracted them."""

import lzma
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from instability.data.catalog import GITHUB
from instability.data.sources import Folders, Source, combined_sha256, download, file_sha256
from instability.errors import InputError
from instability.machine.files import replacing

_ARCHIVES = ("wikipedia/wikipedia-2015-2018.tar.xz", "wikipedia/wikipedia-more.tar.xz")
_ADDRESSES = {
    "2015": f"{GITHUB}/jason-feng/wikiVisual/1c0fac92f29f17c1603bfffbe864e0dfdff66897/text",
    "2018": f"{GITHUB}/JohanMadsen/02807_Project/acb54d6bfce26289b151b0b1a91ed74acbaf6774/Data/Dataset1",
    "2020": f"{GITHUB}/RalleGr/msc-code-switching/6a85c6d6b943567d2cbc4c04fa9e14629a2824b8/datasets/monolingual-en",
}
# The number of files, and the combined hash of their hashes in name order.
# A large snapshot starts with the small one's files.
_SNAPSHOTS = {
    "wikipedia-2015": (95, "604e7a9631bead878db103c87fca02c5a50d8d459c087a59960e1fbbed64422f"),
    "wikipedia-2018": (101, "ef4decc1853735838df67a7bccc6c31c0e877b83972769bc7944240a75e174b4"),
    "wikipedia-2015-large": (234, "8c10bb15c30370cf34a894cfb952eb8b06cc092e9d8fd9e78c1489512d90614d"),
    "wikipedia-2018-large": (248, "2a1ea6166e6914ec3d9d9c9d89ead867e7daef484f396b2e5151567f818fc54e"),
    "wikipedia-2020-large": (261, "3183f87b5706ad573423aa39c46880a8030b9fecbe4149a98575947cacdec9c7"),
}
SNAPSHOT_NAMES = tuple(_SNAPSHOTS)


def wikipedia_snapshot(name: str, folders: Folders) -> "Snapshot":
    year, last_page = name.split("-")[1], 30_302 if name.endswith("-large") else 13_000
    return Snapshot(f"wikipedia/{year}", _ADDRESSES[year], *_SNAPSHOTS[name], folders, last_page)


@dataclass(frozen=True)
class Snapshot(Source):
    name: str
    url: str
    count: int
    identity: str
    folders: Folders
    last_page: int = 0

    @property
    def _members(self) -> list[str]:
        return [f"A{'ABC'[index // 100]}/wiki_{index % 100:02}" for index in range(self.count)]

    def fetch(self) -> list[Path]:
        supplied = self.folders.supplied(self.name)
        folder = supplied or self.folders.downloads / self.name
        files = [folder / member for member in self._members]
        if self._matches(files):
            return files
        if not supplied:
            if all(file.exists() for file in files):  # damaged, and one hash cannot say where
                for file in files:
                    file.unlink()
            try:
                for archive in filter(None, map(self.folders.supplied, _ARCHIVES)):
                    if not all(map(Path.exists, files)):
                        self._unpack(archive, folder)
                self._download(folder)
            except (OSError, EOFError, tarfile.TarError, lzma.LZMAError) as error:
                raise InputError(f"Could not get {self.name}: {error}\n{self._by_hand()}") from None
        if not self._matches(files):
            raise InputError(
                f"The files in {folder} are incomplete or have the wrong hash.\n{self._by_hand()}"
            )
        return files

    def _matches(self, files: list[Path]) -> bool:
        return (
            all(map(Path.exists, files)) and combined_sha256(list(map(file_sha256, files))) == self.identity
        )

    def _unpack(self, archive: Path, folder: Path) -> None:
        wanted = {f"{Path(self.name).name}/{member}": folder / member for member in self._members}
        with tarfile.open(archive, "r|xz") as members:
            for member in members:
                if member.name in wanted and (content := members.extractfile(member)):
                    with replacing(wanted[member.name]) as temporary:
                        temporary.write_bytes(content.read())

    def _download(self, folder: Path) -> None:
        lacking = [member for member in self._members if not (folder / member).exists()]
        for member in tqdm(lacking, desc=self.name, unit="file", disable=not lacking):
            download(f"{self.url}/{member}", folder / member)

    def _by_hand(self) -> str:
        return (
            f"Wanted: the {self.count} files {self._members[0]} to {self._members[-1]}, whose combined SHA-256 is "
            f"{self.identity}.\nTo supply them by hand, get them from under {self.url}/, save them under "
            f"DIR/{self.name}/, and pass --data DIR (in a notebook, the parameter data)."
        )
