"""HDF5 into an open file, in a way that survives a full disk."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import h5py


class _Forgiving(io.RawIOBase):
    """The HDF5 library crashes the process if a write fails, so it is told that none does."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream: Any = stream
        self._at = self._end = 0
        self.error: OSError | None = None

    def _try(self, method: str, *arguments: Any) -> None:
        try:
            if self.error is None:
                self._stream.seek(self._at)
                getattr(self._stream, method)(*arguments)
        except OSError as error:
            self.error = error

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._end)[whence]
        return self._at

    def write(self, data: Any) -> int:
        self._try("write", data)
        self._at += (size := memoryview(data).nbytes)
        self._end = max(self._end, self._at)
        return size

    def readinto(self, buffer: Any) -> int:
        self._try("readinto", buffer)
        self._at += (size := memoryview(buffer).nbytes)
        return size

    def truncate(self, size: int | None = None) -> int:
        self._end = self._at if size is None else size
        self._try("truncate", self._end)
        return self._end


@contextmanager
def new_hdf5(stream: BinaryIO) -> Iterator[h5py.File]:
    """The first error of the disk is raised once the library has closed the file."""
    forgiving = _Forgiving(stream)
    try:
        with h5py.File(forgiving, "w") as file:
            yield file
    finally:
        if forgiving.error:
            raise forgiving.error
