"""One role as a process. `up` runs this module, which spares each role the command's libraries."""

import os
import sys
from typing import Any, NoReturn

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.settings import load_settings
from boughtwith.service.up.child import ERROR_PREFIX


def run_and_exit(role: Any, **options: Any) -> NoReturn:
    settings = load_settings(**options)
    # Our matrices are small, and OpenBLAS's threads would spin on the cores of the other roles.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from boughtwith.service.wiring import run_role

    run_role(role, settings)
    os._exit(0)  # All is stored. Python would still wait for a thread that is tuning or compiling.


if __name__ == "__main__":
    try:
        run_and_exit(sys.argv[1])
    except (BoughtwithError, OSError) as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
