"""`python -m xferkit` is the `xferkit` command."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores these, and a program that the command starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = Path(_core.__file__).parent / "bin" / "xferkit"
    os.execv(command, ["xferkit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
