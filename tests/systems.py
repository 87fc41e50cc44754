"""What differs between the systems that the tests run on.

A test that cannot run everywhere is marked, as in `@pytest.mark.needs("fork")`, with a name from
FACILITIES. The scripts that the `python` fixture runs can import this module too.
"""

import ctypes
import os
import re
import signal
import sys
import tempfile
import threading
from pathlib import Path

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
C_LIBRARY = ctypes.cdll.ucrtbase if WINDOWS else ctypes.CDLL(None)


def _can_make_symbolic_links():
    with tempfile.TemporaryDirectory() as folder:
        try:
            Path(folder, "link").symlink_to("target")
        except OSError:
            return False
        return Path(folder, "link").is_symlink()  # Wine reports success, and makes nothing.


# For each name: a function that tells whether this system has it, and why a test is skipped if not.
FACILITIES = {
    "display variables": (lambda: not WINDOWS, "no variable hides the desktop of Windows"),
    "driver variables": (
        lambda: not WINE,
        "under Wine, a test's environment variables do not reach the host's loader and driver",
    ),
    "fifo": (lambda: hasattr(os, "mkfifo"), "Windows has no pipes among its files"),
    "fork": (lambda: hasattr(os, "fork"), "Windows has no fork"),
    "resource limits": (lambda: not WINDOWS, "Windows has no setrlimit"),
    "symbolic links": (_can_make_symbolic_links, "symbolic links cannot be made here"),
    "windows": (lambda: WINDOWS, "the test is about Windows alone"),
}


def file_name(name):
    """Returns the name without the characters that this system forbids in the name of a file."""
    return re.sub(r'[<>:"\\|?*]', "", name) if WINDOWS else name


def signal_after(seconds, handler=signal.default_int_handler):
    """Sends this process a signal after a delay. By default that raises KeyboardInterrupt."""
    if WINDOWS:
        signal.signal(signal.SIGINT, handler)
        threading.Timer(seconds, signal.raise_signal, [signal.SIGINT]).start()
    else:
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)


def is_loaded(library):
    """Returns whether this process has loaded the library "slang" or "vulkan"."""
    if WINDOWS:
        file = {"slang": "slang-compiler.dll", "vulkan": "vulkan-1.dll"}[library]
        return ctypes.windll.kernel32.GetModuleHandleW(file) != 0
    return f"lib{library}" in Path("/proc/self/maps").read_text()


def peak_memory():
    """Returns the most bytes that this process has had in physical memory."""
    if WINDOWS:
        import psutil

        return psutil.Process().memory_info().peak_wset
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
