"""Starts the tests' child processes, and treats them as a person at a terminal would."""

import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

from systems import WINDOWS, WINE

HERE = Path(__file__).parent
TIMEOUT = 600 if WINE else 120  # Wine opens files slowly, and so takes long to import SciPy.
# The exit status of a process that Ctrl-C has ended. That of Windows is STATUS_CONTROL_C_EXIT.
INTERRUPTED = 0xC000013A if WINDOWS else -signal.SIGINT


def _options(env=None, **options):
    # On Windows, Python would write to a pipe in the system's code page.
    variables = os.environ | {"PYTHONIOENCODING": "utf-8"} | (env or {})
    options["env"] = {name: value for name, value in variables.items() if value is not None}
    if options.pop("text", False):
        options |= {"encoding": "utf-8", "errors": "replace"}
    return options


def start(*command, **options):
    """Starts a program, as `subprocess.Popen` does. `env` has only the variables that change."""
    return subprocess.Popen([str(word) for word in command], **_options(**options))


def run(*command, timeout=TIMEOUT, **options):
    """Runs a program to its end, and captures its output. It takes the options of `start`."""
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, timeout=timeout, **_options(**options))


def start_interruptible(*command, **options):
    """Starts a program for `press_ctrl_c`."""
    if WINDOWS:
        # Ctrl-C goes to every process of a console, so the program gets one of its own.
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    return start(*command, **options)


def _use_console(action, process):
    done = run(sys.executable, "-S", HERE / "windows_console.py", action, process.pid, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def press_ctrl_c(process):
    if WINDOWS:
        _use_console("interrupt", process)
    else:
        process.send_signal(signal.SIGINT)


class Terminal:
    """Runs a program whose standard error is a terminal: on Windows, a console."""

    def __init__(self, *command, **options):
        self._shown, self._consumed = b"", 0
        if not WINDOWS:
            self._ours, options["stderr"] = self._ends = os.openpty()
        self.process = start_interruptible(*command, **options)

    def _update(self):
        if WINDOWS:
            self._shown = _use_console("read", self.process).encode()
        elif select.select([self._ours], [], [], 1)[0]:
            self._shown += os.read(self._ours, 4096)

    def expect(self, words):
        """Waits for the words, and returns the text from the last words expected to these."""
        deadline = time.monotonic() + 60
        while (at := self._shown.find(words.encode(), self._consumed)) < 0:
            assert time.monotonic() < deadline, self._shown
            self._update()
        seen = self._shown[self._consumed : at + len(words.encode())]
        self._consumed += len(seen)
        assert b"validation" not in seen
        return seen.decode(errors="replace")

    def close(self):
        self.process.kill()
        self.process.wait()
        for end in () if WINDOWS else self._ends:
            os.close(end)
