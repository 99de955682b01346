"""A checksum at the end of a file, by which damage shows before anything is parsed."""

import hashlib

_MARK = b"\nbayesirt sha256 "
_LENGTH = len(_MARK) + 64


def checksum_of(content: bytes | memoryview) -> bytes:
    """Return the line to append to a file's content."""
    return _MARK + hashlib.sha256(content).hexdigest().encode()


def has_checksum(data: bytes) -> bool:
    """Tell whether a file ends with a checksum, right or wrong."""
    return data[-_LENGTH:].startswith(_MARK)


def is_intact(data: bytes) -> bool:
    """Tell whether a file ends with the checksum of all that comes before."""
    return data[-_LENGTH:] == checksum_of(memoryview(data)[:-_LENGTH])
