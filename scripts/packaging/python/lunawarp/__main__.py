"""`python -m lunawarp`, for where the command is not on PATH. Python gives way to the program."""

import os
import signal
import sys

from lunawarp._program import program

EXIT_OWN_FAILURE = 3


def main() -> None:
    # Python ignores these, which the program and its children would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        path = str(program())
        os.execv(path, [path, *sys.argv[1:]])
    except OSError as error:
        print(f"lunawarp: cannot start the program: {error}", file=sys.stderr)
        sys.exit(EXIT_OWN_FAILURE)


if __name__ == "__main__":
    main()
