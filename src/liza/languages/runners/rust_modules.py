"""From the module path of a Rust test to the file that holds it, and back."""

import posixpath
import re
from collections.abc import Callable, Collection

# An attribute may be followed by others before the item that it belongs to.
_PATH_ATTRIBUTE = r'#\[path\s*=\s*"([^"]+)"\]\s*(?:#\[[^\]]*\]\s*)*(?:pub\S*\s+)?'
_CRATE_ROOT = re.compile(r"src/(lib|main|bin/[^/]+|bin/[^/]+/main)\.rs")
_TOP_MODULE = re.compile(r"^(?:#\[.*\]\s*)?(?:pub\S*\s+)?mod (\w+)\s*\{", re.MULTILINE)
_TOP_TEST_OR_MACRO = re.compile(r"^(#\[[\w:]*test\b|(?!macro_rules)[\w:]+!)", re.MULTILINE)


def file_of_test(root: str, test: str, tracked: Collection[str], read: Callable[[str], str]) -> str:
    """`root` is the first file of the crate, and `test` a name such as `parse::tests::one`."""
    file = root
    folder = posixpath.dirname(root)  # Where the modules declared in `file` are looked for.
    for module in test.split("::")[:-1]:
        module = module.removeprefix("r#")
        declaration = rf"mod\s+(?:r#)?{re.escape(module)}\s*"
        moved = re.search(f"{_PATH_ATTRIBUTE}{declaration};", read(file))
        if moved:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(file), moved[1]))
            if path in tracked:
                file, folder = path, posixpath.dirname(path)
                continue
        folder = posixpath.join(folder, module)
        is_inline = re.search(rf"\b{declaration}\{{", read(file)) and not re.search(rf"\b{declaration};", read(file))
        if not is_inline:
            file = next((path for path in (f"{folder}.rs", f"{folder}/mod.rs") if path in tracked), file)
    return file


def name_filters(path: str, text: str) -> list[str] | None:
    """Words of which each test in a source file has one in its name. None if there is no telling.

    `path` is from the top of the file's package.
    """
    if not re.fullmatch(r"src/[\w/]+\.rs", path):
        return None
    if _CRATE_ROOT.fullmatch(path):
        if _TOP_TEST_OR_MACRO.search(text):
            return None
        modules = _TOP_MODULE.findall(text)
    else:
        modules = [posixpath.basename(path.removesuffix(".rs").removesuffix("/mod"))]
    # The name of a doc test begins with its file.
    return [path, *(f"{module}::" for module in modules)]
