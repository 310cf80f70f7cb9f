import subprocess
import sys

import pytest


def test_a_command_that_loaded_triton_ends_in_silence():
    pytest.importorskip("triton")
    program = "from schemas.garbage import collect_rarely; collect_rarely(); import triton"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
