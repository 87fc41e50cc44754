"""Each layer of src/ includes only what docs/architecture.md lets it use."""

import functools
import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "src"
BELOW_THE_RUNTIME = {"layout", "spirv", "compile", "vulkan"}
MAY_REACH = {
    "support": set(),
    "layout": set(),
    "spirv": {"layout"},
    "compile": {"spirv", "layout"},
    "vulkan": set(),
    "runtime": BELOW_THE_RUNTIME,
    "image": {"runtime"},
    "ops": {"runtime"},
    "testfile": {"runtime"},
}

pytestmark = pytest.mark.once


@functools.cache
def headers_reached(path):
    """Those of src/ that a file includes, itself or through others."""
    named = re.findall(r'^#include "(.+)"', path.read_text(encoding="utf-8"), re.MULTILINE)
    direct = {SOURCES / name for name in named if (SOURCES / name).is_file()}
    return direct.union(*map(headers_reached, direct))


@pytest.mark.parametrize("layer", sorted(folder.name for folder in SOURCES.iterdir()))
def test_no_layer_reaches_past_its_neighbours(layer):
    files = list((SOURCES / layer).glob("*.[ch]pp"))
    assert any(map(headers_reached, files))
    allowed = {layer, "support", *MAY_REACH[layer]}
    strays = [
        f"{file.name} reaches {header.relative_to(SOURCES)}"
        for file in files
        for header in headers_reached(file)
        if header.parent.name not in allowed
    ]
    assert strays == []
