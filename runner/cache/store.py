"""A keyed store in the user's cache folder. Anything in it may be deleted, and damaged data counts as absent."""

import hashlib
import json
import math
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...results.codec import DecodeError, decode, encode
from ..project.output_files import write_atomically

MAX_BYTES = 256 * 2**20
BYTES = ".bin"  # the suffix of a store of bytes, which may be large and counts towards MAX_BYTES
_MAX_AGE = 30 * 24 * 3600  # seconds
_PRUNE_EVERY = 8 * 2**20  # bytes written, on average
_BLOCK = 4096  # bytes, the least that a file takes on disk


def cache_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME", "")
    return Path(cache if os.path.isabs(cache) else os.path.expanduser("~/.cache"), "ruleproof")


def _size_on_disk(size: int) -> int:
    return math.ceil(size / _BLOCK) * _BLOCK


def _prune() -> None:
    """Delete the files of bytes that were used longest ago, until the rest fit, and any file that has expired."""
    files = []
    for folder, _, names in os.walk(cache_folder()):
        for name in names:
            with suppress(OSError):
                status = os.lstat(file := os.path.join(folder, name))
                files.append((status.st_mtime, _size_on_disk(status.st_size) * name.endswith(BYTES), file))
    total, oldest = 0, time.time() - _MAX_AGE
    for used, size, file in sorted(files, reverse=True):
        total += size
        if used < oldest or (size and total > MAX_BYTES):
            with suppress(OSError):
                os.unlink(file)


class Store:
    """A folder with one file for each key.

    A key is any JSON value. It holds one value (`get`, `put`), bytes with a checksum (`get_bytes`, `put_bytes`), or a
    log of values (`read_log`, `append`). Writing raises OSError if the folder cannot be written.
    """

    def __init__(self, name: str, suffix: str) -> None:
        self.folder, self._suffix = cache_folder() / name, suffix
        with suppress(OSError):
            for old in self.folder.glob(f"*{suffix}") if suffix != BYTES else ():
                if old.stat().st_mtime < time.time() - _MAX_AGE:
                    old.unlink()

    def get_bytes(self, key: Any) -> bytes | None:
        """The checksum covers the key too, so a file that was moved counts as damaged."""
        with suppress(OSError):
            content = (file := self._file(key)).read_bytes()
            checksum, data = content[:32], content[32:]
            if checksum == _checksum(file, data):
                with suppress(OSError):
                    os.utime(file)
                return data
        return None

    def put_bytes(self, key: Any, data: bytes) -> None:
        self._make_folder()
        checksum = _checksum(file := self._file(key), data)
        write_atomically(file, checksum + data)
        # The checksum serves as a random number, so that processes share the pruning with no count in common.
        if int.from_bytes(checksum) % _PRUNE_EVERY < _size_on_disk(len(data)):
            _prune()

    def get(self, key: Any) -> Any:
        """None if the key has no value."""
        with suppress(OSError, DecodeError):
            return decode(self._file(key).read_bytes())
        return None

    def put(self, key: Any, value: Any) -> None:
        self._make_folder()
        write_atomically(self._file(key), encode(value))

    def read_log(self, key: Any) -> Iterator[Any]:
        with suppress(OSError), self._file(key).open("rb") as lines:
            for line in lines:
                checksum, _, data = line.strip().partition(b" ")
                with suppress(ValueError):
                    if int(checksum) == zlib.crc32(data):
                        yield decode(data)

    def append(self, key: Any, value: Any) -> None:
        """An append is not atomic, so each line has a checksum."""
        data = encode(value)
        self._make_folder()
        with self._file(key).open("ab") as lines:
            # The line break comes first, so that an earlier line which was cut short cannot spoil this one.
            lines.write(b"\n%d %b" % (zlib.crc32(data), data))

    def delete(self, key: Any) -> None:
        with suppress(OSError):
            self._file(key).unlink()

    def _file(self, key: Any) -> Path:
        return self.folder / (hash_key(key)[:32] + self._suffix)

    def _make_folder(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _checksum(file: Path, data: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + data).digest()


def hash_key(key: Any) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
