"""`up` and `run`: the commands that are the service."""

import shlex
import shutil
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urlencode

import typer

from boughtwith.service.cli import terminal
from boughtwith.service.cli.terminal import out, printable, spinner, tell
from boughtwith.service.run import run_and_exit
from boughtwith.service.settings import Settings, load_settings, variable
from boughtwith.service.spark import require_pyspark
from boughtwith.service.up.demo_shop import HISTORY_ORDERS, SHOWCASE_CART, SHOWCASE_CUSTOMER
from boughtwith.service.up.folder import TOKEN_NAMES

if TYPE_CHECKING:
    from boughtwith.service.up.service import Service

HostOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="The address that the API listens on.",
        show_default=Settings.model_fields["host"].default,
    ),
]
PortOption = Annotated[
    int | None,
    typer.Option(
        help="The port that the API listens on.",
        show_default=str(Settings.model_fields["port"].default),
    ),
]


def up(
    demo: Annotated[
        bool, typer.Option("--demo", help="Run a synthetic shop, in a data folder of its own.")
    ] = False,
    data_dir: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Where to keep the data and tokens.",
            show_default="in your user data folder",
        ),
    ] = None,
    host: HostOption = None,
    port: PortOption = None,
) -> None:
    """Run the whole service on this machine, until Ctrl-C.

    It starts a private Redis unless BOUGHTWITH_REDIS_URL is set. It takes events over HTTP, and
    from Kafka if BOUGHTWITH_KAFKA_BROKERS is set.
    """
    from boughtwith.service.up.service import open_service

    settings = load_settings(data_dir=data_dir, host=host, port=port)
    if settings.engine == "spark":
        require_pyspark()
    # Until a child runs there is nothing to tidy, and Ctrl-C shouldn't wait for a download.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with open_service(settings, demo=demo, report=_report) as service, ExitStack() as stack:
        tell("Starting. After an install or upgrade, this can take a minute.")
        with spinner("Waiting for the API"):
            service.start()
        if storefront := service.storefront:
            from boughtwith.service.importing.demo import open_shop
            from boughtwith.service.importing.target import Target
            from boughtwith.service.storefront.server import serving_storefront

            target = Target(service.url, service.admin_token)
            with spinner(f"Mining {HISTORY_ORDERS:,} synthetic orders"):
                mined = open_shop(target, storefront.url, terminal)
                service.supervisor.wait_until(mined.done)
                mined.result()
            stack.enter_context(serving_storefront(storefront.listener, target))
        _show_banner(settings, service)
        service.supervisor.serve()
    _report("Stopped.")


def run(
    role: Annotated[
        Literal["api", "mapper", "consumer", "miner"], typer.Argument(help="The role to run.")
    ],
    host: HostOption = None,
    port: PortOption = None,
) -> None:
    """Run one role against your own Redis and Kafka, in as many copies as you like.

    The api takes events and answers requests, the consumer turns events into baskets, and the
    miner turns baskets into rules. With BOUGHTWITH_KAFKA_MAPPING, the mapper turns the records of
    your own topics into events.
    """
    run_and_exit(role, host=host, port=port)


def _report(line: str) -> None:
    with suppress(OSError):  # the terminal may have closed, and the children still need stopping
        print(printable(line), file=sys.stderr)


def _program_as_typed() -> str:
    """After `make demo`, the command is in an environment that is not on PATH."""
    started_as = Path(sys.argv[0])
    if started_as.name == "boughtwith" and not shutil.which("boughtwith"):
        return shlex.quote(str(started_as))
    return "boughtwith"


def _show_banner(settings: Settings, service: "Service") -> None:
    folder, url = service.folder, service.url
    facts = {"Storefront": service.storefront.url} if service.storefront else {}
    facts |= {"Console": service.console_url, "API docs": f"{url}/docs", "Data": str(folder.path)}
    for name in TOKEN_NAMES:
        source = variable(name) if getattr(settings, name) else folder.token_file(name)
        facts[name.replace("_", " ").capitalize()] = f"in {source}"
    program = _program_as_typed()
    if folder.is_demo:
        query = urlencode({"item": SHOWCASE_CART, "limit": 3}, doseq=True)
        lead = (
            f"The shop and its results are synthetic: {HISTORY_ORDERS:,} past orders, "
            "and more keep arriving."
        )
        facts["Regulars"] = f"{SHOWCASE_CUSTOMER}, who has a dog, and regular-1, regular-2, …"
        commands = [
            shlex.join(["curl", f"{url}/v1/recommendations?{query}"]),
            f"{program} recommend {shlex.join(SHOWCASE_CART)}",
            f"{program} recommend {shlex.join(SHOWCASE_CART)} --customer {SHOWCASE_CUSTOMER}",
        ]
    elif service.has_orders():
        lead, commands = (
            "To see what it has learnt from your orders:",
            [f"{program} recommend ITEM"],
        )
    else:
        lead = "To learn from your past orders:"
        commands = [f"{program} import orders.csv", f"{program} remine"]

    def line(text: str = "", style: str | None = None) -> None:
        out.print(printable(text), style=style, soft_wrap=True)

    line()
    line(f"boughtwith is ready at {url}", "bold green")
    line()
    for label, value in facts.items():
        line(f"  {label:<14}{value}")
    line()
    line(lead)
    line()
    for command in [*commands, f"{program} status"]:
        line(f"  {command}", "cyan")
    line()
    line("Press Ctrl-C to stop.", "dim")
