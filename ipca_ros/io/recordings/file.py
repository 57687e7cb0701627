"""One file of a bag: read by its index if that is sound, and otherwise rescued."""

import mmap
import shutil
import sqlite3
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2

from ipca_ros.errors import InputError, decoding
from ipca_ros.io.recordings import mcap, ros1, sqlite
from ipca_ros.io.recordings.stored import ZSTD_MAGIC, Stored, zstd

Channel = tuple[str, str]  # a topic and its type

# By a file's first bytes: the suffix by which rosbags knows it, and its rescue.
_KINDS = {
    mcap.MAGIC: (".mcap", mcap.rescue),
    sqlite.MAGIC: (".db3", sqlite.rescue),
    ros1.MAGIC: (".bag", ros1.rescue),
}


class BagFile:
    """`scratch` is an empty folder that outlives this. The file itself is never written to."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.name = path.name
        self.damaged = False
        self.counts: Counter[Channel] = Counter()
        self._span = 0.0  # seconds that the rescued messages cover
        self._path = path
        if not path.stat().st_size:
            self.suffix, self.damaged = "", True
            return
        if self._data()[: len(ZSTD_MAGIC)] == ZSTD_MAGIC:
            self._decompress(scratch / "decompressed")
        start = bytes(self._data()[:16])
        known = [kind for magic, kind in _KINDS.items() if start.startswith(magic)]
        if not known:
            self.suffix, self.damaged = "", True
            return
        self.suffix, self._rescue = known[0]
        self._rename(scratch / f"bag{self.suffix}")
        try:
            self._count_by_index()
        except InputError:
            self._count_by_rescue()

    @property
    def notes(self) -> list[str]:
        if not self.damaged:
            return []
        if not (count := sum(self.counts.values())):
            return [f"{self.name} is empty or damaged, and none of its messages could be read"]
        return [
            f"{self.name} is cut short or damaged: {count} messages that span {self._span:.1f} s "
            "were read, and any others are lost"
        ]

    def messages(self, channels: Collection[Channel]) -> Iterator[Stored]:
        if not any(self.counts[each] for each in channels):
            return
        given: Counter[str] = Counter()
        if not self.damaged:
            try:
                for message in self._indexed(channels):
                    given[message.topic] += 1
                    yield message
                return
            except InputError:
                self._count_by_rescue()
        for message in self._rescued():
            if (message.topic, message.kind) in channels:
                given[message.topic] -= 1
                if given[message.topic] < 0:  # the index has not given this one already
                    yield message

    def _data(self) -> memoryview:
        with self._path.open("rb") as file:
            if not self._path.stat().st_size:
                return memoryview(b"")
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def _decompress(self, target: Path) -> None:
        try:
            with zstd.open(self._path) as source, target.open("wb") as sink:
                while block := source.read1(1 << 20):
                    sink.write(block)
        except (EOFError, zstd.ZstdError):
            self.damaged = True
        except OSError as error:
            raise InputError(
                f"{self.name} cannot be decompressed into {target.parent} ({error.strerror}). "
                "TMPDIR chooses another place"
            ) from error
        self._path = target

    def _rename(self, plain: Path) -> None:
        """rosbags needs a suffix in lower case, and takes # ? and % for parts of a URI."""
        log = self._path.with_name(f"{self._path.name}-wal")
        if log.is_file() and log.stat().st_size:
            # A killed recorder leaves its newest messages in this log, which rosbags ignores.
            shutil.copyfile(self._path, plain)
            shutil.copyfile(log, f"{plain}-wal")
            try:
                with closing(sqlite3.connect(plain)) as database:
                    database.execute("PRAGMA wal_checkpoint")
            except sqlite3.Error:
                self.damaged = True
        else:
            plain.symlink_to(self._path.resolve())
        self._path = plain

    def _reader(self) -> Any:
        return (rosbag1 if self.suffix == ".bag" else rosbag2).Reader(self._path)

    def _count_by_index(self) -> None:
        with decoding("a bag"):
            if self.damaged or (self.suffix == ".db3" and sqlite.ends_within_a_page(self._data())):
                raise InputError("the file is cut short")
            with self._reader() as reader:
                for each in reader.connections:
                    self.counts[each.topic, each.msgtype] += each.msgcount

    def _count_by_rescue(self) -> None:
        self.damaged, self.counts, times = True, Counter(), []
        for message in self._rescued():
            self.counts[message.topic, message.kind] += 1
            times.append(message.received)
        self._span = (max(times, default=0) - min(times, default=0)) / 1e9

    def _indexed(self, channels: Collection[Channel]) -> Iterator[Stored]:
        with decoding("a bag"), self._reader() as reader:
            wanted = [each for each in reader.connections if (each.topic, each.msgtype) in channels]
            for connection, received, data in reader.messages(wanted):
                yield Stored(connection.topic, connection.msgtype, received, data)

    def _rescued(self) -> Iterator[Stored]:
        """Up to the first record that makes no sense."""
        with suppress(KeyError, RecursionError, ValueError, struct.error):
            yield from self._rescue(self._data())
