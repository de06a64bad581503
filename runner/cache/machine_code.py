"""Object files that LLVM has made, kept so that the same function is not compiled again in a later run."""

from contextlib import suppress

from .store import BYTES, Store


class MachineCodeCache:
    """A key holds all that the compiler is given. Errors in reading and writing are ignored."""

    def __init__(self) -> None:
        self._store = Store("machine-code", BYTES)

    def recall(self, key: object) -> bytes | None:
        return self._store.get_bytes(key)

    def keep(self, key: object, code: bytes) -> None:
        with suppress(OSError):
            self._store.put_bytes(key, code)
