"""The pumice command of a wheel. It stands outside the package, so as not to wait for NumPy."""

import importlib.machinery
import os
import signal
import sys

PROGRAM = os.path.join(os.path.dirname(__file__), "pumice", "bin", "pumice")

if sys.platform == "win32":
    import ctypes
    import struct
    import subprocess

    def _end_children_with_this_process() -> None:
        """Joins a job object, whose processes Windows ends when its one handle is closed."""
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.CreateJobObjectW.restype = kernel32.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
        # This is a JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only LimitFlags is set.
        extended_limit_information, kill_on_job_close = 9, 0x2000
        limits = struct.pack("16xI124x", kill_on_job_close)
        # The command is still worth running where a sandbox refuses these calls.
        kernel32.SetInformationJobObject(job, extended_limit_information, limits, len(limits))
        kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(kernel32.GetCurrentProcess()))

    def _become(arguments: list[str]) -> None:
        """Windows cannot replace a process, so this one waits for the program, and ends like it."""
        _end_children_with_this_process()
        # The console sends these to the program too, which decides when to stop.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGBREAK, signal.SIG_IGN)
        status = subprocess.call([f"{PROGRAM}.exe", *arguments], close_fds=False)
        # Python takes a signed number, and the status after Ctrl-C or a crash has its top bit set.
        sys.exit(ctypes.c_int32(status).value)

else:

    def _become(arguments: list[str]) -> None:
        # Python ignores these signals, which exec would pass on.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execv(PROGRAM, ["pumice", *arguments])


def main() -> None:
    # The program cannot search Python's path, on which pumice-cpu may be in another folder.
    cpu_wheel = importlib.machinery.PathFinder.find_spec("pumice_cpu")
    if cpu_wheel and cpu_wheel.origin and not os.environ.get("PUMICE_CPU_DIR"):
        os.environ["PUMICE_CPU_DIR"] = os.path.dirname(cpu_wheel.origin)
    _become(sys.argv[1:])
