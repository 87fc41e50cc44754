"""What holds for every Python test: fixed seeds, a private cache and no validation message."""

import ctypes
import os
import signal
import tempfile

import hypothesis
import pytest
import systems

hypothesis.settings.register_profile("pumice", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("pumice")


def pytest_addoption(parser):
    parser.addoption("--again", action="store_true", help="leave out the tests marked 'once'")


def pytest_configure(config):
    config.addinivalue_line("markers", "not_on(driver, reason): is skipped under that --driver")
    config.addinivalue_line("markers", "needs(facility): is skipped on a system that lacks it")
    # A shell starts background jobs with Ctrl-C ignored, which the tests' children would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if systems.WINDOWS:
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
    cache = tempfile.TemporaryDirectory()
    config.add_cleanup(cache.cleanup)
    os.environ["PUMICE_CACHE_DIR"] = cache.name


def pytest_collection_modifyitems(config, items):
    if config.getoption("again"):
        items[:] = [item for item in items if not item.get_closest_marker("once")]
    for item in items:
        for mark in list(item.iter_markers("needs")):
            is_present, reason = systems.FACILITIES[mark.args[0]]
            item.add_marker(pytest.mark.skipif(not is_present(), reason=reason))


def pytest_runtest_setup(item):
    for mark in item.iter_markers("not_on"):
        driver, reason = mark.args
        if driver == os.environ.get("PUMICE_TEST_DRIVER"):
            pytest.skip(f"{driver}: {reason}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    """Fails a test that passes while the validation layer complains: pytest would hide that."""
    report = yield
    errors = dict(report.sections).get(f"Captured stderr {call.when}", "")
    if report.passed and "pumice: validation:" in errors:
        report.outcome = "failed"
        report.longrepr = "Vulkan validation reported a fault"
    return report
