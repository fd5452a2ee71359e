"""What only a real kernel can show. tests/spec/notebook has the rest."""

import base64
import html
import json
import os
import struct
import subprocess
from pathlib import Path

import nbformat
import psutil
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
SECONDS = 120

ENDLESS_HOST = '%%cuda\n#include <cstdio>\nint main() { puts("begun"); for (volatile int i = 0;;) {} }'


def execute(notebook):
    NotebookClient(notebook, timeout=SECONDS).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def text_of(outputs):
    return "".join(output["text"] for output in outputs if "text" in output)


def lunawarp(*words):
    return subprocess.run([os.environ["LUNAWARP_PROGRAM"], *words], capture_output=True, text=True, check=True).stdout


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel()
        self.run("%load_ext lunawarp")

    def run(self, cell, when=None, then=None):
        """Returns the outputs. Calls `then`, or presses stop, at the first that contains `when`."""
        outputs, request = [], self.client.execute(cell, stop_on_error=False)
        while True:
            message = self.client.get_iopub_msg(timeout=SECONDS)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request or message["msg_type"] == "execute_input":
                continue
            if content.get("execution_state") == "idle":
                return outputs
            if message["msg_type"] != "status":
                outputs.append({"output_type": message["msg_type"], **content})
            if when and when in str(content):
                when = None
                if then:
                    return then()
                self.manager.interrupt_kernel()


@pytest.fixture
def kernel():
    started = Kernel()
    yield started
    started.client.stop_channels()
    started.manager.shutdown_kernel(now=True)


def test_the_sample_notebook():
    notebook = nbformat.read(SCRIPTS / "examples/tour.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    _, hello, profile, [chart], [picture], [report], mistake = execute(notebook)

    assert text_of(hello) == "Launching on a Tesla T4\n" + "".join(f"Hello from thread {i}\n" for i in range(3))
    assert "out[i] = in[i * stride];" in profile[-1].data["text/plain"]
    for sectors in ("512", "1,024", "2,048", "4,096"):
        assert f">{sectors}</td>" in chart.data["text/html"]
    assert struct.unpack(">II", base64.b64decode(picture.data["image/png"])[16:24]) == (256, 128)
    assert report.data["text/html"].startswith('<iframe sandbox="allow-scripts" ')
    assert '"kernel":"gather"' in html.unescape(report.data["text/html"])
    assert "    4 |     numbers[i] = i;" in text_of(mistake)
    assert mistake[-1].traceback == ["cell.cu:4: out-of-bounds write in kernel fill"]


def test_a_failure_stops_run_all():
    cells = ["%load_ext lunawarp", '\n\n%%lua\nerror "né"', '%%lua\nprint "after"']
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    with pytest.raises(CellExecutionError):
        execute(notebook)
    assert notebook.cells[1].outputs[0].traceback == ["cell[2]:4: né"]
    assert notebook.cells[2].outputs == []


def test_a_line_is_split_as_by_a_shell(kernel):
    outputs = kernel.run("%%lua -- a#b '#c d' '' {1 + 1} # it's a comment\ntable.concat(arg, '|')")
    assert text_of(outputs) == "a#b|#c d||2\n"


def test_nothing_is_taken_for_a_prompt_of_python(kernel):
    body = ">>> (a, b);\n    >>> (c);\n... more\n"
    kernel.run("%%source prompts.txt\n" + body)
    assert Path("prompts.txt").read_text() == body
    kernel.run('get_ipython().run_cell_magic("source", "prompts.txt", """called""")  # not\n"""\n%%source a\nb"""')
    assert Path("prompts.txt").read_text() == "called"


def test_the_stop_button_and_progress(kernel):
    outputs = kernel.run('%%lua\nkept = 7\nprint "begun"\nwhile true do end', when="begun")
    assert outputs[-1]["evalue"].endswith("interrupted")

    spin = "__global__ void spin(float *x) { for (int i = 0; i < 2e9; i++) *x = sinf(*x); }"
    outputs = kernel.run(f'%%lua\ngpu.kernel [[{spin}]] (1, 1)(gpu.zeros("float", 1))', when="simulating spin")
    shown, cleared, error = outputs[0], outputs[-2], outputs[-1]
    assert shown["output_type"] == "display_data" and "<progress" in shown["data"]["text/html"]
    assert cleared["output_type"] == "update_display_data" and cleared["transient"] == shown["transient"]
    assert cleared["data"] == {"text/plain": ""}
    assert error["evalue"].endswith("interrupted")

    outputs = kernel.run(ENDLESS_HOST, when="begun")
    assert (text_of(outputs), outputs[-1]["traceback"]) == ("begun\n", ["stopped"])
    assert text_of(kernel.run("%%lua\nkept")) == "7\n"


@pytest.mark.parametrize("ending", ["restart", "kill"])
def test_no_child_outlives_the_kernel(kernel, ending):
    process = psutil.Process(int(text_of(kernel.run("import os; print(os.getpid())"))))
    kernel.run('%%lua\nos.execute "sleep 600 &"')
    children = kernel.run(ENDLESS_HOST, when="begun", then=lambda: process.children(recursive=True))
    assert "sleep" in [child.name() for child in children] and len(children) >= 5
    if ending == "kill":
        process.kill()
    else:
        kernel.manager.restart_kernel()
    _, left = psutil.wait_procs(children, timeout=5)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []


def test_a_lab_from_start_to_mark():
    lunawarp("lab", "start", "--notebook", "image")
    notebook = nbformat.read("07-image.ipynb", 4)
    nbformat.validate(notebook)
    with pytest.raises(CellExecutionError):
        execute(notebook)
    [check] = [cell for cell in notebook.cells if cell.source == "%lunawarp lab check"]
    assert "Score: 0/" in text_of(check.outputs)

    lab = SCRIPTS / "labs/07-image"
    [answer] = [cell for cell in notebook.cells if cell.source.startswith("%%source starter.cu\n")]
    answer.source = "%%source starter.cu\n" + (lab / "private/solution.cu").read_text()
    notebook.cells.append(nbformat.v4.new_code_cell("%lunawarp show.lua"))
    pictures = [output.data["text/plain"] for output in execute(notebook)[-1] if "image/png" in output.get("data", {})]
    assert pictures == ["[grey.png]", "[blurred.png]"]
    assert "passed" in text_of(check.outputs) and "failed" not in text_of(check.outputs)

    assert "may differ" not in text_of(check.outputs)

    notebook.cells.append(nbformat.v4.new_code_cell("%%source starter.cu\n// a draft that was never run"))
    nbformat.write(notebook, "ada.ipynb")
    [ada] = json.loads(lunawarp("grade", "--accept-shortfall", "--format", "json", lab, "ada.ipynb"))["submissions"]
    assert ada["id"] == "ada" and ada["score"] == ada["max_score"] > 0
