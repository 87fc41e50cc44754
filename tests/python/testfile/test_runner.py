"""`pumice test`, its workers and reports, and the pytest plugin."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import processes
import psutil
import pytest
from sample import CODE, DATA, GOOD, TEST
from systems import WINDOWS, WINE, file_name

import pumice as pm
from pumice import TestRunner, find_tests, junit_xml

pytestmark = pytest.mark.once

# On Windows, `os.kill` ends a process with any exit status: here that of an access violation.
CRASH = 0xC0000005 - 2**32 if WINDOWS else signal.SIGSEGV
CRASH_IN_WORDS = "exception 0xC0000005" if WINDOWS else "signal 11"


def test_messages_are_whole_characters_and_no_commands_to_a_terminal(run):
    message = run(TEST, DATA, "// CHECK: \x1b[2J\x9b0m" + 100 * "é").message
    assert "CHECK: ?[2J?0mé" in message and "éé...\n" in message
    assert "éé...\n" in run(TEST, DATA, "// CHECK: " + 100 * "é").message


def test_workers_follow_the_working_folder(runner, tmp_path, monkeypatch):
    for outcome, text in [("passed", GOOD), ("failed", GOOD.replace("CHECK: 19", "CHECK: 18"))]:
        (tmp_path / outcome).mkdir()
        monkeypatch.chdir(tmp_path / outcome)
        Path("t.wgsl").write_text(text)
        assert runner.run(find_tests(["t.wgsl"]))[0].outcome == outcome


def test_skips_name_what_the_device_lacks(cli, tmp_path):
    (tmp_path / "asks.wgsl").write_text(GOOD.replace("-vk", "-vk -render-feature int64"))
    (tmp_path / "uses.wgsl").write_text(GOOD.replace("i32", "f64"))
    output = cli("test", ".", env={"PUMICE_DISABLE": "shaderInt64,shaderFloat64"}).stdout
    assert "shaderInt64" in output and "shaderFloat64" in output
    assert output.endswith("0 passed, 0 failed, 2 skipped\n")


def test_the_commands_status_and_last_line(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "good.wgsl").write_text(GOOD)
    (tmp_path / "bad.wgsl").write_text(GOOD.replace("CHECK: 19", "CHECK: 18"))
    assert cli("test", "good.wgsl", "--in-process").stdout == "1 passed, 0 failed, 0 skipped\n"
    assert cli("test", ".", "-j", 2, status=1).stdout.endswith("\n1 passed, 1 failed, 0 skipped\n")
    assert cli("test", ".", "-k", "good", "--list").stdout == f".{os.sep}good.wgsl:1\n"
    assert "No //TEST line" in cli("test", "empty", status=1).stderr
    assert "absent.wgsl" in cli("test", "absent.wgsl", status=1).stderr
    assert "no such" in cli("test", ".", "--device", "no such", status=1).stderr
    assert "would replace" in cli("test", "--junit", "bad.wgsl", "good.wgsl", status=2).stderr
    assert "256" in cli("test", ".", "-j", 10**6, status=2).stderr
    assert "time limit" in cli("test", ".", "--timeout", 0, status=2).stderr


def test_names_and_messages_stay_text_in_the_report(cli, tmp_path):
    name = file_name("a<b>&\"c' é.wgsl")
    rule = b"]]> </failure><x/> \x01 \xff \xef\xbf\xbf &amp;"
    (tmp_path / name).write_bytes(GOOD.encode().replace(b"CHECK: 19", b"CHECK: " + rule))
    (tmp_path / "good.wgsl").write_text(TEST.replace("-vk", "-cpu") + "\n" + GOOD)
    cli("test", name, "good.wgsl", "--junit", "report.xml", status=1)
    root = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert [root.get(key) for key in ["tests", "failures", "skipped"]] == ["3", "1", "1"]
    assert [case.get("name") for case in root.iter("testcase")] == [f"{name}:1", "good.wgsl:1", "good.wgsl:2"]  # fmt: skip
    assert "]]> </failure><x/> ? ? ? &amp;" in root.find(".//failure").text
    assert ElementTree.fromstring(junit_xml([])).get("tests") == "0"


@pytest.fixture
def stuck_suite(tmp_path, device):
    """Three tests, of which the second blocks its worker.

    It opens a pipe that no one writes to, or, on a system without such pipes, has days of work.
    """
    for name in ["a", "c"]:
        (tmp_path / f"{name}.wgsl").write_text(GOOD)
    if hasattr(os, "mkfifo"):
        (tmp_path / "b.wgsl").write_text(GOOD.replace("(filecheck-buffer=CHECK)", ""))
        os.mkfifo(tmp_path / "b.wgsl.expected.txt")
    elif device.info.kind == "cpu":
        endless = GOOD.replace("-vk", "-vk -compute-dispatch 1,65535,65535")
        endless = endless.replace(
            "data[0] = data[0];", "for (var n = 0; n < 60000; n++) { data[0] = data[0] * 3 + n; }"
        )
        (tmp_path / "b.wgsl").write_text(endless)
    else:
        pytest.skip("Work that never ends would hold up a GPU for the tests that follow")
    return tmp_path


def start_until_stuck(folder):
    """Starts the command, and returns once its first test is over."""
    command = processes.start(
        "pumice", "test", "-v", "-j", "1", folder, stdout=subprocess.PIPE, text=True
    )
    assert command.stdout.readline().startswith("passed")
    return command


def is_worker(process):
    """A process that has ended has no command line, even before it is reaped."""
    try:
        return "test-worker" in process.cmdline()
    except psutil.Error:
        return False


def workers_of(command):
    """Lists the workers. On Windows a wheel's launcher stands between them and the command."""
    return [it for it in psutil.Process(command.pid).children(recursive=True) if is_worker(it)]


def test_a_hang_fails_alone(stuck_suite):
    seconds = 30 if WINE else 6  # A worker starts slowly under Wine.
    runner = TestRunner(jobs=1, timeout=seconds)
    results = runner.run(find_tests([stuck_suite]))
    assert [result.outcome for result in results] == ["passed", "failed", "passed"]
    assert f"time limit of {seconds} s" in results[1].message


def test_a_crash_fails_alone(stuck_suite):
    with start_until_stuck(stuck_suite) as command:
        # The test gets a second try, in a worker that no other test has used.
        crashed = []
        while len(crashed) < 2:
            for worker in set(workers_of(command)) - set(crashed):
                os.kill(worker.pid, CRASH)
                crashed.append(worker)
            time.sleep(0.05)
        output = command.stdout.read()
    assert f"b.wgsl:1\n    The compiler or the driver crashed ({CRASH_IN_WORDS}" in output
    assert output.endswith("2 passed, 1 failed, 0 skipped\n")


def test_workers_end_with_the_command(stuck_suite):
    with start_until_stuck(stuck_suite) as command:
        (worker,) = workers_of(command)
        command.kill()
    deadline = time.monotonic() + 30
    while is_worker(worker):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_runner_needs_sane_options():
    with pytest.raises(pm.Error, match="time limit"):
        TestRunner(timeout=float("nan"))


def test_the_pytest_plugin(program, tmp_path):
    (tmp_path / "good.wgsl").write_text(TEST.replace("-vk", "-cpu") + "\n" + GOOD)
    (tmp_path / "bad.wgsl").write_text(GOOD.replace("CHECK: 19", "CHECK: 18"))
    (tmp_path / "plain.wgsl").write_text(CODE)
    options = ["-p", "pumice.pytest_plugin", "-q", "-ra", "--shader-timeout=100"]
    output = program(sys.executable, "-m", "pytest", *options, status=1).stdout
    assert "bad.wgsl:3: CHECK: 18" in output
    assert "good.wgsl:1: The line is for cpu." in output
    assert "1 failed, 1 passed, 1 skipped" in output


def test_workers_start_with_a_path_object_among_the_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    (tmp_path / "t.wgsl").write_text(GOOD)
    (result,) = TestRunner(jobs=1).run(find_tests([tmp_path]))
    assert result.outcome == "passed", result.message
