"""Checks the rules of docs/architecture.md about what each folder may include and name."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders of src/, from the bottom up. Each may include itself and those before it.
LAYERS = (
    "platform",
    "support",
    "layout",
    "io",
    "spirv",
    "compile",
    "vulkan",
    "cuda",
    "runtime",
    "array",
    "ops",
    "numpy",
    "function",
    "image",
    "testfile",
    "capi",
)
# The layers that code outside src/ may include. The front ends otherwise use the public API.
OUTSIDE_SRC = {"include": (), "cli": LAYERS[:2], "python": LAYERS[:2]}
MOST_FILES = 25

# The C headers of the libraries that pumice uses. Any other belongs to the operating system.
LIBRARY_HEADER = (
    r"(avif|dlpack|GLFW|glslang|nanobind|numpy|re2|spirv-tools|vma|vulkan)/"
    r"|lcms2|libdeflate|lz4|slang|stdint|tiff|xxhash|zstd|\w+intrin|arm_neon"
)
# What only one folder may mention: the folder, and a pattern whose first group is the mention.
RESERVED = {
    "src/platform": rf"((?<=#include <)((?!{LIBRARY_HEADER})[\w/]+\.h|csignal|fstream)(?=>)"
    # The rest must reach the disk through pumice::fs, which works on Windows too.
    r"|std::filesystem(;|::(?!path\b|file_time_type\b)\w+))",
    "src/vulkan": r"\b(Vk[A-Z]\w+|vulkan/vulkan\w*\.h)",
    "src/vulkan/present": r"\b(GLFW/|GLFWwindow)",
}
# These files make up the public headers for programs that use Vulkan, and may name its types too.
VULKAN_API = r"(include/pumice|src/runtime/interop|src/capi)/vulkan\.\w+"


def _may_include(path: Path) -> tuple[str, ...] | None:
    """The layers that a file may include, or None if it is in none that this script knows."""
    if path.parts[0] != "src":
        return OUTSIDE_SRC[path.parts[0]]
    layer = path.parts[1]
    return LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else None


def _faults_in_file(path: Path) -> Iterator[str]:
    allowed = _may_include(path)
    if allowed is None:
        yield f"{path}: its folder is not among the layers of {__file__}"
        return
    code = re.sub(r"//.*", "", path.read_text())
    for header in re.findall(r'^#include "(.+)"', code, re.MULTILINE):
        if Path("src", header).is_file() and header.split("/")[0] not in allowed:
            yield f"{path}: may not include {header}"
    for folder, pattern in RESERVED.items():
        if folder == "src/vulkan" and re.fullmatch(VULKAN_API, path.as_posix()):
            continue
        if not path.is_relative_to(folder) and (mention := re.search(pattern, code)):
            yield f"{path}: only {folder} may use {mention[1]}"


def faults(paths: list[Path]) -> Iterator[str]:
    """What is wrong with these C++ files, and with the folders of src/ that hold them."""
    product = [path for path in paths if path.parts[0] in ("src", *OUTSIDE_SRC)]
    for path in product:
        yield from _faults_in_file(path)
    for folder in sorted({path.parent for path in product if path.parts[0] == "src"}):
        count = sum(entry.is_file() for entry in folder.iterdir())
        if count > MOST_FILES:
            yield f"{folder}: has {count} files; split it, so that none has more than {MOST_FILES}"


if __name__ == "__main__":
    sys.exit("\n".join(faults([Path(name) for name in sys.argv[1:]])) or None)
