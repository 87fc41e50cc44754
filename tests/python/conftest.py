"""Fixtures for tests that use pumice as its users do.

They run on any device, from the build tree or an installed wheel, so they take limits and features
from `device.info`.
"""

import os
import sys
import textwrap
import zlib

import numpy as np
import processes
import pytest

import pumice as pm


@pytest.fixture(autouse=True)
def no_validation_messages():
    before = pm.validation_messages()
    yield
    assert pm.validation_messages() == before, "Vulkan validation reported a fault"


@pytest.fixture
def rng(request):
    """Random numbers that differ between tests, and not between runs."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(scope="session")
def device():
    return pm.Device()


@pytest.fixture(scope="session")
def need(device):
    """`need("shaderFloat64")` skips the test on a device that lacks a feature."""

    def skip_without(*features):
        missing = [name for name in features if not device.info.has(name)]
        if missing:
            pytest.skip(f"{device.name} lacks {', '.join(missing)}")

    return skip_without


@pytest.fixture
def program(tmp_path):
    """Runs a command in `tmp_path` and checks its exit status, unless `status` is None."""

    def run(*command, status=0, **options):
        done = processes.run(*command, cwd=tmp_path, text=True, **options)
        sys.stderr.write(done.stderr)  # So that validation messages are noticed.
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def cli(program):
    """`cli("inspect", path, status=1).stderr`, with the `pumice` that is on the path."""
    return lambda *arguments, **options: program("pumice", *arguments, **options)


@pytest.fixture
def python(program):
    """Runs code in a new interpreter, which can import `systems`."""
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(processes.HERE)]))

    def run(code, env=None, **options):
        env = {"PYTHONPATH": path} | (env or {})
        return program(sys.executable, "-c", textwrap.dedent(code), env=env, **options)

    return run
