"""What a setup made in a checkout: its products. They are named by their paths from the top of the checkout."""

import filecmp
import hashlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from liza.languages import registry
from liza.languages.paths import is_source

_BUILT = re.compile(r"(^|/)(dist|build|out|lib|bin|gen|generated)$|\.(so|dylib|node)$")
_VERSION_FILE = re.compile(r"(^|/)_*version_*\.\w+$")  # Made from git's tags, not from the code.

_VENDORED = frozenset(("vendor", "_vendor", "vendored"))  # Other packages may bundle a release of this one.


def walk(
    root: Path, products: Iterable[str], *, skip: frozenset[str] = frozenset()
) -> Iterator[tuple[str, os.stat_result]]:
    """Every folder, file and link in a fixed order, each folder before what it holds. Names in `skip` are left out."""
    pending = list(products)
    while pending:
        name = pending.pop()
        try:
            found = os.lstat(f"{root}/{name}")
            children = sorted(os.listdir(f"{root}/{name}")) if stat.S_ISDIR(found.st_mode) else []
        except OSError:
            continue
        pending += (f"{name}/{child}" for child in children if child not in skip)
        yield name, found


def fingerprint(root: Path, products: Iterable[str]) -> str:
    """Changes when someone adds, removes or writes a file, other than in a cache."""
    digest = hashlib.sha256()
    for name, found in walk(root, _without_caches(products), skip=registry.TOOL_CACHES):
        if not stat.S_ISDIR(found.st_mode):
            digest.update(os.fsencode(f"{name} {found.st_size} {found.st_mtime_ns} {found.st_mode}\0"))
    return digest.hexdigest()


def is_build_cache(product: str) -> bool:
    return Path(product).name in registry.BUILD_CACHES


def is_tool_cache(product: str) -> bool:
    return Path(product).name in registry.TOOL_CACHES


def is_installed(product: str) -> bool:
    """Whether it is something that a package manager is known to leave, and that the manifests alone decide."""
    if is_build_cache(product) or _BUILT.search(product):
        return False
    if _VERSION_FILE.search(product):
        return True
    return any(fnmatch(f"/{product}", f"*/{pattern.strip('/')}") for pattern in registry.TOOL_FILES)


def come_from_sources(root: Path, products: Iterable[str], tracked: Iterable[str]) -> bool:
    """Whether other code would give other products: a build, generated code, or an installed copy of the project."""
    products = _without_caches(products)
    for product in products:
        is_generated_code = is_source(product) and not _VERSION_FILE.search(product)
        if is_generated_code or _BUILT.search(product):
            return True
    return _hold_a_copy_of_the_code(root, products, tracked)


def _hold_a_copy_of_the_code(root: Path, products: Iterable[str], tracked: Iterable[str]) -> bool:
    sources_by_end = defaultdict(list)
    sources_by_folder = defaultdict(list)
    for path in tracked:
        if is_source(path) and not _VERSION_FILE.search(path):
            sources_by_end[_identifying_end(path)].append(path)
            sources_by_folder[os.path.dirname(path)].append(path)
    for name, found in walk(root, products, skip=registry.TOOL_CACHES | _VENDORED):
        if not stat.S_ISREG(found.st_mode) or not found.st_size:
            continue
        in_a_package = sources_by_end.get(_identifying_end(name), [])
        at_the_top = sources_by_end.get(os.path.basename(name), [])
        for source in (*in_a_package, *at_the_top):
            neighbours = sources_by_folder[os.path.dirname(source)]
            if _are_copied_to((root / name).parent, [root / path for path in (source, *neighbours)]):
                return True
    return False


def _are_copied_to(folder: Path, sources: Iterable[Path]) -> bool:
    """Whether those that the folder has are all the same there. In an earlier release of the project, some differ."""
    present = (source for source in sources if (folder / source.name).exists())
    try:
        return all(filecmp.cmp(source, folder / source.name, shallow=False) for source in present)
    except OSError:
        return False


def _identifying_end(path: str) -> str:
    """A file's name with its folder's, since thousands of files may share the name. Installing drops `src`."""
    return "/".join(part for part in path.split("/")[-2:] if part != "src")


def _without_caches(products: Iterable[str]) -> list[str]:
    return [product for product in products if not is_build_cache(product) and not is_tool_cache(product)]
