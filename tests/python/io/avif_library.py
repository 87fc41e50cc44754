"""libavif is optional, so the tests of AVIF files are skipped without it."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

import pumice as pm


def is_missing():
    with tempfile.TemporaryDirectory() as folder:
        try:
            pm.write_image(Path(folder) / "a.avif", np.zeros((1, 1)))
        except pm.Error as error:
            return "Install libavif" in str(error)
    return False


needs_avif = pytest.mark.skipif(is_missing(), reason="libavif is not installed")
AVIF = pytest.param("avif", marks=needs_avif)
