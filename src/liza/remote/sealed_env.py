"""Giving a worker the files of `copy_worktree_env_files`, so that neither the exchange nor Temporal can read them.

The worker makes a key pair for each request and sends the public key through the exchange. The answer, which comes
through Temporal, is sealed to that key. The private key never leaves the worker's memory.
"""

import base64
import hashlib
from pathlib import Path

import msgspec

from liza.checkouts.preparation import ignored_env_files
from liza.execution import env_files
from liza.git.repo import Repo
from liza.model.config import Config
from liza.util import files


def version(repo: Repo, config: Config) -> str:
    """It changes with the files, and tells nothing of what they hold. Empty if there are none to copy."""
    found = {name: (repo.root / name).stat() for name in ignored_env_files(repo, config)}
    stamps = {name: (stat.st_ino, stat.st_ctime_ns) for name, stat in found.items()}
    return hashlib.sha256(msgspec.json.encode(stamps)).hexdigest() if stamps else ""


def seal(repo: Repo, config: Config, public_key: bytes) -> str:
    from nacl.public import PublicKey, SealedBox

    contents = {name: (repo.root / name).read_bytes() for name in ignored_env_files(repo, config)}
    sealed = SealedBox(PublicKey(public_key)).encrypt(msgspec.msgpack.encode(contents))
    return base64.b64encode(sealed).decode()


class Receiver:
    """A key pair that opens one answer."""

    def __init__(self) -> None:
        from nacl.public import PrivateKey, SealedBox

        key = PrivateKey.generate()
        self.public_key = bytes(key.public_key)
        self._box = SealedBox(key)

    def unseal(self, sealed: str) -> dict[str, bytes]:
        return msgspec.msgpack.decode(self._box.decrypt(base64.b64decode(sealed)), type=dict[str, bytes])


def put(mirror: Path, contents: dict[str, bytes]) -> None:
    """From the mirror's folder they are copied and masked, as from the project's on one machine."""
    if contents:
        files.replace(mirror / ".gitignore", "*\n")  # Only ignored files are copied. Nothing is checked out here.
    for name, content in contents.items():
        files.replace_bytes(mirror / Path(name).name, content, mode=0o600)
    for path in env_files.paths(mirror):
        if path.name not in contents:
            path.unlink()
