"""The Python programs of the latest release still work."""

import runpy
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize("name", ["without_gpu", "with_cupy", "with_torch", "with_numba"])
def test_a_released_program_runs(name, request):
    if name != "without_gpu":
        request.getfixturevalue("gpu")
        pytest.importorskip(name.removeprefix("with_"))
    (program,) = PROGRAMS.glob(f"*/python/{name}.py")
    runpy.run_path(str(program))
