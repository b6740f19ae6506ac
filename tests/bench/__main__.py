"""`make bench` runs every benchmark, and `make bench ONLY="serving width"` some of them."""

import subprocess
import sys

ALL = [
    "mining",
    "mine_command",
    "serving",
    "serving_crowd",
    "browsing",
    "ingest",
    "mapping",
    "freshness",
    "footprint",
    "scale",
    "width",
    "quality",
    "customers",
    "results",
    "spark",
    "spark_sizing",
]

# A process each, so that none inherits another's memory or threads.
failed = [
    name
    for name in sys.argv[1:] or ALL
    if subprocess.run([sys.executable, "-m", f"tests.bench.{name}"]).returncode
]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
