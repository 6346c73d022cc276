"""The names of stores: one for each reader on each computer."""

import hashlib
import os
import platform
import re
import secrets
from contextlib import suppress
from functools import lru_cache

from dermotrace.core.home import home
from dermotrace.core.images.file_names import canonical

ANY_STORE = re.compile(r"[^.]*reader-(?P<tag>[0-9a-f]{16}).*\.sqlite(?P<backup>\.backup)?")
"""Matches a store's name, its backup's, and whatever a sync service or a user calls a copy."""
LIVE_STORE = re.compile(r"reader-[0-9a-f]{16}-[0-9a-f]{8}\.sqlite")


@lru_cache(2**10)
def reader_key(name: str) -> str:
    """One spelling of a reader's name: case and spacing do not make another reader."""
    return " ".join(canonical(name).casefold().split())


def reader_tag(name: str) -> str:
    """The hash that stands for a reader in file names."""
    return hashlib.sha256(os.fsencode(reader_key(name))).hexdigest()[:16]


def store_name(tag: str, computer: str) -> str:
    """With no `computer`, the name of the reader's format 1 store."""
    return f"reader-{tag}-{computer}.sqlite" if computer else f"reader-{tag}.sqlite"


def computer_id() -> str:
    """The hash that stands for this installation, and for its host, as a profile may roam."""
    path, token = home() / "computer-id", b""
    with suppress(OSError):
        if not path.exists():
            path.write_text(secrets.token_hex(16))
        token = path.read_bytes()
    return hashlib.sha256(token + os.fsencode(platform.node())).hexdigest()[:8]
