"""Taking the files that someone added to a checkout, and putting them into another."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from liza.checkouts.checkout import Checkout
from liza.execution.masking import Mask
from liza.model.repro import SavedFile
from liza.util import files
from liza.util.refusal import Refusal
from liza.util.text import one_line, plural

_MOST_FILES = 50
_MOST_BYTES = 256_000  # They are stored with the objection.


def added_since(checkout: Checkout, commit: str) -> tuple[SavedFile, ...]:
    """The plain files that the commit lacks and git does not ignore, whether they were committed or not."""
    git, root = checkout.private.git, checkout.path.resolve()
    present = git.names("ls-files", "--cached", "--others", "--exclude-standard", "-z")
    added = sorted(set(present) - checkout.repo.files(commit).keys())
    paths = {name: root / name for name in added if name.isprintable() and _is_plain_file(root / name)}
    return save(paths, checkout.mask)


def _is_plain_file(path: Path) -> bool:
    """A link could lead to a file that the sandbox hides from whoever made it."""
    return path.is_file() and path.resolve() == path


def save(paths: Mapping[str, Path], mask: Mask) -> tuple[SavedFile, ...]:
    """Each file under the name that it is to have in a checkout."""
    sizes = {name: path.stat().st_size for name, path in paths.items()}
    if len(sizes) > _MOST_FILES or sum(sizes.values()) > _MOST_BYTES:
        largest = one_line(", ".join(sorted(sizes, key=sizes.__getitem__, reverse=True)), 300)
        raise Refusal(
            f"You added {plural(len(sizes), 'file')} of {sum(sizes.values()):,} bytes, and a repro can keep"
            f" {_MOST_FILES} files of {_MOST_BYTES:,} bytes. The largest first: {largest}",
            remedy="delete those that the command does not need, and give the verdict again.",
        )
    return tuple(_saved(name, path, mask) for name, path in paths.items())


def _saved(name: str, path: Path, mask: Mask) -> SavedFile:
    data, executable = path.read_bytes(), bool(path.stat().st_mode & 0o100)
    try:
        return SavedFile(name, mask.keeping_names(data.decode()), executable)
    except UnicodeDecodeError:
        return SavedFile(name, base64.b64encode(data).decode(), executable, is_base64=True)


def put_back(root: Path, saved: Iterable[SavedFile]) -> None:
    """Whatever the commit has in their place gives way, so that it can neither replace nor redirect one."""
    for file in saved:
        parts = PurePosixPath(file.path).parts
        if not parts or {"/", "..", ".git"} & set(parts):
            raise Refusal(f"A repro's file cannot be at {file.path}.", remedy="give a path inside the checkout.")
        path = root
        for part in parts[:-1]:
            path = path / part
            if path.is_symlink() or path.is_file():
                path.unlink()
            path.mkdir(exist_ok=True)
        path = path / parts[-1]
        files.remove(path)
        path.write_bytes(file.data)
        path.chmod(0o755 if file.executable else 0o644)
