"""A library that a process loads stays in its memory, used or not."""

import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("modules", "unneeded"),
    [
        ("cli.serving up.service", "numba numpy polars fastapi redis httpx kafka"),
        ("cli.mine", "pydantic_settings redis httpx numpy polars"),  # It tunes the last two first.
        ("run wiring consumer.loop", "numba fastapi httpx kafka typer rich"),
        ("run wiring api.hosting.server", "numba"),  # It only starts the workers.
        ("run wiring api.app", "httpx kafka typer rich"),
        ("run wiring kernels reminer.loop", "fastapi httpx kafka typer rich"),
    ],
)
def test_a_process_loads_no_library_that_it_does_not_need(modules, unneeded):
    imports = ", ".join(f"boughtwith.service.{name}" for name in modules.split())
    program = f"import sys, {imports}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not set(unneeded.split()) & set(loaded)
