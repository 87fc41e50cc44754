#!python
"""The pumice command of a wheel: starts the native program without importing the package."""

import os
import signal
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("pumice")
if package is None or package.origin is None:
    sys.exit(f"pumice: the package is not installed for {sys.executable}")
# Python ignores these signals, which exec would pass on.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(package.origin), "bin/pumice"), ["pumice", *sys.argv[1:]])
