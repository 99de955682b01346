"""Write a file whole or not at all."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from bayesirt.errors import InputError


class WriteError(InputError):
    """A file could not be written, and is as it was."""

    def __init__(self, path: str | os.PathLike[str], reason: object) -> None:
        self.strerror = str(getattr(reason, "strerror", None) or reason)
        super().__init__(f"Cannot write {path!s:.300}: {self.strerror}.", "path")


def write_whole(path: str | os.PathLike[str], *parts: bytes) -> None:
    """Write to a scratch file, which takes the place of `path` once it is all on the disk."""
    target = Path(path).expanduser().resolve()
    scratch = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise WriteError(path, "it is not a file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch.open("wb") as file:
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise WriteError(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()
