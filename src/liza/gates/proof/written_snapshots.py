"""Snapshots that tests write when they find none. A test that recorded the result itself knows nothing about it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from liza.checkouts.checkout import Checkout
from liza.languages.paths import is_test_code

_SNAPSHOT_NAME = re.compile(r"(?i)snap|golden|approved|expected|baseline")


class WrittenSnapshots:
    def __init__(self, checkout: Checkout, read: Callable[[str], str | None]) -> None:
        """`read` gives a file's text in the commit."""
        self._git = checkout.private.git
        self._read = read
        self.originals: dict[str, str | None] = {}  # None for a file that the tests made.

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note the snapshots that are written meanwhile. It goes around a run with no fault."""
        earlier = self._written()
        yield
        for path in self._written() - earlier:
            if is_test_code(path) or _SNAPSHOT_NAME.search(path):
                self.originals[path] = self._read(path)

    def _written(self) -> set[str]:
        paths = self._git.names("ls-files", "--others", "--modified", "--exclude-standard", "-z")
        return {path for path in paths if "__pycache__" not in path}
