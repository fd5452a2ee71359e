"""The cells of a notebook. This only carries them to `lunawarp --notebook-server`, and its replies to IPython.

lua/lunawarp/notebook/server.lua describes the messages.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from lunawarp._program import program

MAGICS = {
    "cuda": "%%cuda [OPTION...] [FILE.cu...] [-- ARG...] [< FILE]: builds the cell as a whole program, and runs it.",
    "lua": "%%lua [OPTION...] [-- ARG...]: runs the cell in the notebook's Lua state.",
    "lunawarp": "%lunawarp ARG...: runs that command. With %%lunawarp, the rest of the cell is its input.",
    "source": "%%source FILE: saves the cell as that file, whose lines are numbered as the cell's are.",
    "lab": "%%lab NAME: unpacks the files of a lab's notebook, and goes to their folder.",
}


class CellFailed(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return str(self).split("\n")


def split(line: str) -> list[str]:
    """As a shell does. With shlex's own comments, a # inside a word would begin one too."""
    rest = io.StringIO(line)
    lexer = shlex.shlex(rest, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words = []
    while not line[rest.tell() :].lstrip().startswith("#") and (word := lexer.get_token()) is not None:
        words.append(word)
    return words


@contextlib.contextmanager
def on_stop_button(action: Callable[[], None]) -> Iterator[None]:
    """A KeyboardInterrupt could strike in the middle of a reply."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


class Cells:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.server: subprocess.Popen[bytes] | None = None

    def send(self, request: dict[str, Any]) -> None:
        assert self.server and self.server.stdin
        with contextlib.suppress(BrokenPipeError):  # its replies end too, which tells
            self.server.stdin.write(json.dumps(request).encode() + b"\n")
            self.server.stdin.flush()

    def show_replies(self) -> dict[str, str]:
        """Returns the last one's `done`."""
        assert self.server and self.server.stdout
        for line in self.server.stdout:
            reply = json.loads(line)
            if "text" in reply:
                sys.stdout.write(reply["text"])
            elif "display" in reply:
                place = {"display_id": reply["place"]} if "place" in reply else {}
                self.shell.display_pub.publish(reply["display"], transient=place, update=reply.get("is_update", False))
            elif "folder" in reply:
                os.chdir(reply["folder"])
            else:
                return dict(reply["done"])  # Lua writes an empty one as []
        raise CellFailed("lunawarp has ended, and the Lua state with it; the next cell starts it again")

    def run(self, kind: str, line: str, body: str | None) -> None:
        history = self.shell.history_manager.input_hist_raw
        try:
            request = {
                "kind": kind,
                "words": split(line),
                "body": body,
                "cell": history[-1],
                "number": len(history) - 1,
                "folder": os.getcwd(),
                "environment": dict(os.environ),
            }
            if self.server and self.server.poll() is not None:
                print("lunawarp: it ended since the last cell, so the Lua state is a new one")
                self.server = None
            # In a session of its own, since Jupyter sends its interrupts to the kernel's whole group.
            self.server = self.server or subprocess.Popen(
                [program(), "--notebook-server"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CellFailed(f"cannot run the cell: {error}") from None
        try:
            self.send(request)
            with on_stop_button(lambda: self.send({"kind": "stop"})):
                done = self.show_replies()
        except BaseException:
            self.server.kill()  # its replies would be taken for the next cell's
            self.server.wait()
            self.server = None
            raise
        if "failure" in done:
            raise CellFailed(done["failure"])


def register(shell: Any) -> None:
    cells = Cells(shell)
    for kind, usage in MAGICS.items():

        def magic(line: str, cell: str | None = None, kind: str = kind) -> None:
            cells.run(kind, line, cell)

        magic.__doc__ = usage
        shell.register_magic_function(magic, "line_cell" if kind == "lunawarp" else "cell", kind)
