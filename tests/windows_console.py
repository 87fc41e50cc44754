"""Presses Ctrl-C in the console of another process, or prints the text that the console shows.

    python windows_console.py interrupt|read PROCESS_ID

A process has one console at most, so the tests cannot do this in their own.
"""

import ctypes
import msvcrt
import os
import signal
import struct
import sys
import time
from ctypes import wintypes

kernel32 = ctypes.windll.kernel32


def check(success):
    if not success:
        raise ctypes.WinError()


def interrupt():
    check(kernel32.SetConsoleCtrlHandler(None, True))  # This process is to ignore it.
    check(kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0))


def read():
    """Prints the rows down to the cursor's, joined, since a long line continues on the next row."""
    screen = wintypes.HANDLE(msvcrt.get_osfhandle(os.open("CONOUT$", os.O_RDWR)))
    info = ctypes.create_string_buffer(22)  # A CONSOLE_SCREEN_BUFFER_INFO.
    check(kernel32.GetConsoleScreenBufferInfo(screen, info))
    width, _, _, row = struct.unpack_from("4h", info)
    size = width * (row + 1)
    text, count = ctypes.create_unicode_buffer(size + 1), wintypes.DWORD()
    check(kernel32.ReadConsoleOutputCharacterW(screen, text, size, 0, ctypes.byref(count)))
    print(text.value.rstrip(), end="")


if __name__ == "__main__":
    action, process = sys.argv[1:]
    kernel32.FreeConsole()
    deadline = time.monotonic() + 10  # A process that has just started has no console yet.
    while not kernel32.AttachConsole(int(process)):
        check(time.monotonic() < deadline)
        time.sleep(0.1)
    {"interrupt": interrupt, "read": read}[action]()
