"""Committing the entries of a step's folder atomically, and only from the task's latest try.

An entry is a file, or a table's folder of files. It is written aside, moved into place, and then
committed by its manifest. A manifest is an empty file, since those are quick to write on HDFS, and
its name says what the entry holds. So a missing file is noticed, a copy in object storage that
stopped half way is not read, and nothing is deleted that peakflow did not write.

Writers are fenced by try number: of a task's tries, only the highest may write to its folder. Each
try leaves a file of its own, so a slow one cannot overwrite the record of a later one.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, unquote

from peakflow.core.request import Attempt
from peakflow.errors import InputError
from peakflow.storage.files import STATE, Files
from peakflow.storage.object_location import object_location

# A table's file is named by its position, and by the version of the table that it belongs to.
_PART = re.compile(r"part-\d+-([0-9a-f]{32})\.parquet")
_MOVES_AT_ONCE = 8  # in object storage each move is a copy


@dataclass(frozen=True)
class Manifest:
    version: str
    files: int
    bytes: int
    rows: int


class Committer:
    def __init__(self, location: str, files: Files) -> None:
        self.location, self._files = location, files
        self._manifests = f"{location}/{STATE}/manifests"
        self._writer = uuid.uuid4().hex
        self._drafts = f"{location}/{STATE}/drafts/{self._writer}"
        self._attempt: Attempt | None = None

    def claim(self, attempt: Attempt | None = None) -> None:
        """Become the one writer here, unless a higher try of the task has started.

        The claim is a file among the writer's drafts, and the next writer deletes them all.
        """
        self._attempt, all_drafts = attempt, self._drafts.rpartition("/")[0]
        self._check_fence()
        self._files.write(f"{self._drafts}/claim", b"")
        writers = set(self._files.names(all_drafts))
        # Checked after listing: however long this try now stalls, the list holds no later one.
        self._check_fence()
        for writer in writers - {self._writer}:
            self._files.delete(f"{all_drafts}/{writer}/claim")
            self._files.delete(f"{all_drafts}/{writer}")

    def check_attempt(self) -> None:
        """Raise unless this writer may still commit."""
        if "claim" not in self._files.names(self._drafts):
            raise self._taken_over()
        self._check_fence()

    def draft(self) -> str:
        """Return a new temporary location, to write to before committing."""
        return f"{self._drafts}/{uuid.uuid4().hex}"

    def commit_table(self, name: str, drafts: Mapping[str, int], rows: int) -> None:
        """Commit drafts as a table's files. `drafts` has each one's size, in the rows' order."""
        self._remove(name)
        version = self.move_table(drafts, f"{self.location}/{name}")
        self._write_manifest(name, Manifest(version, len(drafts), sum(drafts.values()), rows))

    def commit_file(self, name: str, draft: str) -> None:
        self._remove(name)
        self._write_manifest(name, Manifest("file", 1, 0, 0))
        self._files.rename(draft, f"{self.location}/{name}")

    def move_table(self, drafts: Mapping[str, int], target: str) -> str:
        """Move the drafts into a new folder, and return the version that their names hold."""
        version = uuid.uuid4().hex
        # Where a folder can be renamed at once, other programs never see a part of the table.
        folder = target if object_location(target) else self.draft()
        parts = [f"{folder}/part-{at:05}-{version}.parquet" for at in range(len(drafts))]
        with ThreadPoolExecutor(_MOVES_AT_ONCE) as pool:
            list(pool.map(self._files.rename, drafts, parts))
        if folder != target:
            self._files.rename(folder, target)
        return version

    def table(self, name: str) -> tuple[list[str], int]:
        """Return the locations of a table's files and its number of rows, if it is whole."""
        folder, manifests = f"{self.location}/{name}", self._manifests_of(name)
        sizes = _visible(self._files.sizes(folder))
        if (older := self._json_manifest(manifests)) and _visible(older.get("files", {})) == sizes:
            return [f"{folder}/{part}" for part in sorted(sizes)], older["rows"]
        if len(manifests) == 1 and len(fields := manifests[0].split("@")[1:]) == 4:
            manifest = Manifest(fields[0], *map(int, fields[1:]))
            parts = sorted(part for part in sizes if _version(part) in (None, manifest.version))
            if (len(parts), sum(map(sizes.__getitem__, parts))) == (manifest.files, manifest.bytes):
                # In object storage, the copies of a replaced try may arrive after this commit.
                for late in sizes.keys() - parts:
                    self._files.delete(f"{folder}/{late}")
                return [f"{folder}/{part}" for part in parts], manifest.rows
        raise self.missing(name)

    def missing(self, name: str) -> InputError:
        return InputError(
            f"{self.location}/{name} is missing, or its files have changed since it was written. "
            "Run the pipeline again from its first step."
        )

    def clear(self, *patterns: str) -> None:
        """Remove what peakflow wrote here under names such as `iter_[1-9]*`."""
        self.check_attempt()
        for name in {_entry_of(each) for each in self._files.names(self._manifests)}:
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                self._remove(name)
                parent = f"{self.location}/{name}".rpartition("/")[0]
                if not self._files.names(parent):
                    self._files.delete(parent)

    def _remove(self, name: str) -> None:
        self.check_attempt()
        location, manifests = f"{self.location}/{name}", self._manifests_of(name)
        present = self._files.sizes(location)
        own = {name.rpartition("/")[2]} if manifests else set()  # a file lists as itself
        own.update(self._json_manifest(manifests).get("files", ()))
        if foreign := {each for each in present if not _version(each)} - own:
            raise InputError(
                f"{location} is in the way, and peakflow did not write {min(foreign)}. "
                "Move it, or choose another output_path."
            )
        self._files.delete(location)
        for manifest in manifests:
            self._files.delete(f"{self._manifests}/{manifest}")

    def _manifests_of(self, name: str) -> list[str]:
        return [each for each in self._files.names(self._manifests) if _entry_of(each) == name]

    def _json_manifest(self, manifests: list[str]) -> dict[str, Any]:
        """Read the manifest of an entry that release 0.4 or earlier stored, if this is one."""
        if len(manifests) != 1 or "@" in manifests[0]:
            return {}
        return json.loads(self._files.read(f"{self._manifests}/{manifests[0]}"))

    def _write_manifest(self, name: str, manifest: Manifest) -> None:
        self.check_attempt()
        fields = [quote(name, safe=""), *map(str, astuple(manifest))]
        self._files.write(f"{self._manifests}/{'@'.join(fields)}", b"")

    def _check_fence(self) -> None:
        if self._attempt and not is_latest_try(self._files, self.location, self._attempt):
            raise self._taken_over()

    def _taken_over(self) -> RuntimeError:
        return RuntimeError(f"A newer attempt has taken over {self.location}.")


def record_try(files: Files, folder: str, attempt: Attempt) -> None:
    """Shut the task's lower tries out of `folder`. Call it before the job is submitted."""
    files.write(f"{_tries(folder, attempt)}/{attempt.try_number}", b"")


def is_latest_try(files: Files, folder: str, attempt: Attempt) -> bool:
    """Return whether this is the highest recorded try. A cleared run has no record of any."""
    recorded = [int(name) for name in files.names(_tries(folder, attempt)) if name.isdecimal()]
    return max(recorded, default=None) == attempt.try_number


def _tries(folder: str, attempt: Attempt) -> str:
    return f"{folder}/{STATE}/tries/{hashlib.sha256(attempt.task.encode()).hexdigest()[:16]}"


def _entry_of(manifest: str) -> str:
    return unquote(manifest.partition("@")[0])


def _version(part: str) -> str | None:
    """Return the version in the name of a table's file, or None if peakflow did not write it."""
    return found[1] if (found := _PART.fullmatch(part)) else None


def _visible(sizes: dict[str, int]) -> dict[str, int]:
    return {name: size for name, size in sizes.items() if not name.startswith((".", "_"))}
