"""`python -m xferkit run -- PROGRAM` is `xferkit run`."""

import os
import signal
import sys
from pathlib import Path

from . import _core

if __name__ == "__main__":
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = Path(_core.__file__).parent / "bin" / "xferkit-python-command"
    os.execv(command, ["xferkit", *sys.argv[1:]])
