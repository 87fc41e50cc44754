"""Where the tests open windows. A desktop starts a program, then looks at its window and uses it."""

import contextlib
import ctypes
import shutil
import subprocess
import time
from ctypes import wintypes

import numpy as np
import processes
import psutil
import pytest
from PIL import ImageGrab
from systems import WINDOWS


class Desktop:
    def __init__(self, variables):
        self.variables = variables
        self.program = None

    def launch(self, *command, **options):
        self.program = processes.start(*command, env=self.variables, **options)
        return self.program

    def end_program(self):
        if self.program:
            self.program.kill()
            self.program.wait()
        self.program = None

    def wait_for(self, expected):
        """Waits until the window shows the picture."""
        deadline = time.monotonic() + 60
        while np.abs(self.grab(*expected.shape[:2]) - expected.astype(float)).max() > 1:
            self.pause(deadline, "the window does not show the picture")

    def pause(self, deadline, complaint):
        assert self.program.poll() is None, "the program has ended"
        assert time.monotonic() < deadline, complaint
        time.sleep(0.1)


class VirtualDisplay(Desktop):
    """Xvfb. With no window manager, a window lies at the top left, and keys follow the pointer."""

    def grab(self, height, width):
        return np.asarray(ImageGrab.grab((0, 0, width, height), xdisplay=self.variables["DISPLAY"]))

    def act(self, words):
        """Moves the mouse and presses keys, as these arguments of xdotool say."""
        if shutil.which("xdotool") is None:
            pytest.skip("xdotool is not installed")
        processes.run("xdotool", *words.split(), env=self.variables).check_returncode()

    def resize(self, title, width, height):
        self.act(f"search --sync --onlyvisible --name {title} windowsize {width} {height}")


# The scan codes of the keys that the tests press, by xdotool's names.
SCAN_CODES = {"Escape": 0x01, "7": 0x08, "q": 0x10, "r": 0x13, "a": 0x1E, "s": 0x1F, "space": 0x39}
SCAN_CODES |= {"Left": 0x14B, "Right": 0x14D}
WM_KEYDOWN, WM_KEYUP, WM_MOUSEMOVE, WM_MOUSEWHEEL = 0x100, 0x101, 0x200, 0x20A
# The messages for a press and for a release, by xdotool's numbers for the buttons.
BUTTONS = {"1": (0x201, 0x202), "3": (0x204, 0x205)}
WHEEL_UP = "4"


class WindowsDesktop(Desktop):
    """The desktop of Windows. Keys and clicks are posted to the window, and reach no other."""

    def __init__(self):
        super().__init__({})
        self.user32 = ctypes.windll.user32

    def window(self):
        """Waits for the window, which belongs to the program or, behind a launcher, to a child."""
        deadline, owner = time.monotonic() + 60, wintypes.DWORD()
        while True:
            children = psutil.Process(self.program.pid).children(recursive=True)
            family, window = {self.program.pid, *(child.pid for child in children)}, 0
            while window := self.user32.FindWindowExW(None, window, "GLFW30", None):
                self.user32.GetWindowThreadProcessId(window, ctypes.byref(owner))
                if owner.value in family and self.user32.IsWindowVisible(window):
                    return window
            self.pause(deadline, "the program has opened no window")

    def on_screen(self, window, x, y):
        point = wintypes.POINT(x, y)
        self.user32.ClientToScreen(window, ctypes.byref(point))
        return point.x, point.y

    def grab(self, height, width):
        left, top = self.on_screen(self.window(), 0, 0)
        return np.asarray(ImageGrab.grab((left, top, left + width, top + height)))

    def act(self, words):
        """Does what these arguments of xdotool would do."""
        window, words = self.window(), words.split()

        def post(message, word_parameter=0, long_parameter=0):
            assert self.user32.PostMessageW(window, message, word_parameter, long_parameter)

        while words:
            if words[0] not in SCAN_CODES:  # Otherwise it is one more key for the last verb.
                verb = words.pop(0)
            what = words.pop(0)
            presses, releases = not verb.endswith("up"), not verb.endswith("down")
            if verb == "mousemove":
                x, y = int(what), int(words.pop(0))
                self.user32.SetCursorPos(*self.on_screen(window, x, y))
                post(WM_MOUSEMOVE, 0, y << 16 | x)
            elif verb.startswith("key"):
                if presses:
                    post(WM_KEYDOWN, 0, SCAN_CODES[what] << 16)
                if releases:
                    post(WM_KEYUP, 0, (0xC000 | SCAN_CODES[what]) << 16)
            elif what == WHEEL_UP:
                post(WM_MOUSEWHEEL, 120 << 16)
            else:
                if presses:
                    post(BUTTONS[what][0])
                if releases:
                    post(BUTTONS[what][1])

    def resize(self, title, width, height):
        window, text = self.window(), ctypes.create_unicode_buffer(256)
        self.user32.GetWindowTextW(window, text, len(text))
        assert title in text.value
        outer, inner = wintypes.RECT(), wintypes.RECT()
        self.user32.GetWindowRect(window, ctypes.byref(outer))
        self.user32.GetClientRect(window, ctypes.byref(inner))
        width += outer.right - outer.left - inner.right
        height += outer.bottom - outer.top - inner.bottom
        # These are SWP_ASYNCWINDOWPOS, SWP_NOZORDER and SWP_NOMOVE.
        assert self.user32.SetWindowPos(window, None, 0, 0, width, height, 0x4000 | 0x4 | 0x2)


@contextlib.contextmanager
def open_desktop():
    if WINDOWS:
        yield WindowsDesktop()
        return
    if shutil.which("Xvfb") is None:
        pytest.skip("Xvfb is not installed")
    options = "-displayfd 1 -screen 0 400x400x24 -nolisten tcp -noreset"
    with processes.start("Xvfb", *options.split(), stdout=subprocess.PIPE, text=True) as server:
        display = f":{server.stdout.readline().strip()}"
        yield VirtualDisplay({"DISPLAY": display, "WAYLAND_DISPLAY": None})
        server.terminate()
