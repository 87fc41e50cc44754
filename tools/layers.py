"""Checks that no folder reaches past its neighbours, as docs/architecture.md lays them out."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders of src/ whose headers each may include, itself or through other headers.
MAY_REACH = {
    "include/pumice": set(),
    "src/support": {"support"},
    "src/layout": {"support", "layout"},
    "src/spirv": {"support", "spirv", "layout"},
    "src/compile": {"support", "compile", "spirv", "layout"},
    "src/vulkan": {"support", "vulkan"},
    "src/runtime": {"support", "runtime", "layout", "spirv", "compile", "vulkan"},
    "src/image": {"support", "image", "runtime"},
    "src/ops": {"support", "ops", "runtime"},
    "src/testfile": {"support", "testfile", "runtime"},
    "cli": {"support"},
    "python/src": {"support"},
}


@functools.cache
def _reached(path: Path) -> set[Path]:
    """The headers in src/ that a file includes."""
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    direct = {header for name in names if (header := Path("src", name)).is_file()}
    return direct.union(*map(_reached, direct))


def _faults(path: Path) -> Iterator[str]:
    folder = path.parent.as_posix()
    if folder not in MAY_REACH:
        if path.parts[0] == "src":
            yield f"{path}: {folder} is not among the layers of {__file__}"
        return
    for header in sorted(_reached(path)):
        if header.parent.name not in MAY_REACH[folder]:
            yield f"{path}: {folder} may not include {header}"
    code = re.sub(r"//.*", "", path.read_text())
    if folder != "src/vulkan" and (name := re.search(r"\bVk[A-Z]\w+|<vulkan/.*>", code)):
        yield f"{path}: only src/vulkan may name {name[0]}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for name in sys.argv[1:] for fault in _faults(Path(name))) or None)
