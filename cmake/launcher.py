"""The pumice command of a wheel. It stands outside the package, so as not to wait for NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these signals, which exec would pass on.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "pumice/bin/pumice")
    os.execv(program, ["pumice", *sys.argv[1:]])
