"""A model as bytes: a short preamble, a msgpack header and raw arrays. There is no pickle.

The current model is such a snapshot in a file. The learner changes its arrays in place, while
scorers map it read-only. Its checksum holds only while it is sealed, so a learner that finds it
unsealed knows that the last one was killed. A rebuilt model is a new file, renamed into place.
"""

import mmap
import os
import struct
import zlib
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import NamedTuple

import msgpack
import numpy as np

from genremilter.model.arrays import Arrays
from genremilter.store.files import open_private

MODEL_FILE = "model"

_MAGIC = b"genremilter 1\n\0\0"
_PREAMBLE = struct.Struct("<16sIIQQ")  # Magic, sealed, checksum, position, header length.
_SEAL = struct.Struct("<II")
_SEAL_AT = 16
_POSITION = struct.Struct("<Q")
_POSITION_AT = 24  # The checksum covers everything from here on.
_ALIGNMENT = 64


class DamagedSnapshot(Exception):
    pass


class Lineage(NamedTuple):
    """What a model was made from. It can go on learning only while all of this still holds."""

    feature_version: int
    history: str
    """Changes in the store whenever the log is no longer what it was plus new evidence."""
    router: bytes


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def serialise(lineage: Lineage, position: int, arrays: Arrays) -> Iterator[bytes | memoryview]:
    """A sealed snapshot, in pieces."""
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    header = msgpack.packb({**lineage._asdict(), "arrays": layout})
    body: list[bytes | memoryview] = []
    size = _PREAMBLE.size
    for piece in (header, *(array.data.cast("B") for array in arrays.values())):
        size += len(piece)
        body += (piece, bytes(_aligned(size) - size))
        size = _aligned(size)
    checksum = zlib.crc32(_PREAMBLE.pack(_MAGIC, 0, 0, position, len(header))[_POSITION_AT:])
    for piece in body:
        checksum = zlib.crc32(piece, checksum)
    yield _PREAMBLE.pack(_MAGIC, True, checksum, position, len(header))
    yield from body


class Snapshot:
    """A view of a snapshot's bytes. Raises DamagedSnapshot if they do not have its form."""

    def __init__(self, buffer: bytearray | mmap.mmap, inode: int = 0) -> None:
        self._buffer = buffer
        self.inode = inode
        self.arrays = Arrays()
        try:
            magic, *_, header_length = _PREAMBLE.unpack_from(buffer)
            if magic != _MAGIC:
                raise ValueError("unknown format")
            offset = _PREAMBLE.size + header_length
            header = msgpack.unpackb(buffer[_PREAMBLE.size : offset])
            self.lineage = Lineage(*(header[name] for name in Lineage._fields))
            for name, dtype, shape in header["arrays"]:
                offset = _aligned(offset)
                self.arrays[name] = np.frombuffer(buffer, dtype, prod(shape), offset).reshape(shape)
                offset += self.arrays[name].nbytes
        except (ValueError, TypeError, KeyError, OverflowError, struct.error) as error:
            raise DamagedSnapshot(str(error)) from error

    @property
    def position(self) -> int:
        """The last piece of evidence that the model has learned."""
        return int(_POSITION.unpack_from(self._buffer, _POSITION_AT)[0])

    @position.setter
    def position(self, position: int) -> None:
        _POSITION.pack_into(self._buffer, _POSITION_AT, position)

    @property
    def sealed(self) -> bool:
        return bool(_SEAL.unpack_from(self._buffer, _SEAL_AT)[0])

    def verify(self) -> None:
        if self.sealed and _SEAL.unpack_from(self._buffer, _SEAL_AT)[1] != self._checksum():
            raise DamagedSnapshot("its checksum does not match")

    def unseal(self) -> None:
        if self.sealed:
            _SEAL.pack_into(self._buffer, _SEAL_AT, False, 0)
            self._flush()

    def seal(self) -> None:
        if not self.sealed:
            self._flush()
            _SEAL.pack_into(self._buffer, _SEAL_AT, True, self._checksum())
            self._flush()

    def _checksum(self) -> int:
        checksum = zlib.crc32(memoryview(self._buffer)[_POSITION_AT:])
        if isinstance(self._buffer, mmap.mmap):  # Leave the pages to the kernel's cache again.
            self._buffer.madvise(mmap.MADV_DONTNEED)
        return checksum

    def _flush(self) -> None:
        if isinstance(self._buffer, mmap.mmap):
            self._buffer.flush()


def inode_of(path: Path) -> int:
    """Tells one generation of the model file from the next. 0 if there is none."""
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return 0


def map_snapshot(path: Path, writable: bool = False) -> Snapshot | None:
    """None if there is no such file."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW if writable else os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
        return Snapshot(mmap.mmap(descriptor, 0, access=access), os.fstat(descriptor).st_ino)
    except ValueError as error:
        raise DamagedSnapshot(str(error)) from error
    finally:
        os.close(descriptor)


def publish(path: Path, lineage: Lineage, position: int, arrays: Arrays) -> None:
    """Replace the file in one step. Every block is written, so learning needs no more disk."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    try:
        with open(open_private(draft), "wb") as file:
            file.writelines(serialise(lineage, position, arrays))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
