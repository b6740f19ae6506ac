import json

import pytest
from typer.testing import CliRunner

from boughtwith.service.cli import make_app
from boughtwith.service.results.figures import span
from tests.service.cli.test_cli import answering
from tests.service.results.shops import NO_RESULTS, results

RESULTS = results({"cup": "[bold]Tea\x1bcup"})


@pytest.fixture
def run(monkeypatch):
    def printed(answer, *options):
        with answering(200, answer.model_dump_json().encode()) as url:
            monkeypatch.setenv("BOUGHTWITH_URL", url)
            done = CliRunner().invoke(make_app("results"), ["results", *options])
        assert done.exit_code == 0, done.output
        return " ".join(done.stdout.split())

    return printed


def test_the_command_gives_the_services_words_and_figures(run):
    printed = run(RESULTS, "--days", "2")
    for text in (
        RESULTS.verdict.headline,
        RESULTS.warnings[0].message,
        *RESULTS.notes,
        span(RESULTS.uplift.conversion),
        RESULTS.earlier[0].verdict.detail,
        r"[bold]Tea\x1bcup",
        "2026-03-19 200",
        "Whole test 4,000",
    ):
        assert text in printed
    assert "2026-03-18" not in printed


def test_without_data_the_command_only_says_what_to_send(run):
    verdict = NO_RESULTS.verdict
    assert run(NO_RESULTS) == f"{verdict.headline}. {verdict.detail}"


def test_json_is_the_services_own_answer(run):
    assert json.loads(run(RESULTS, "--format", "json")) == RESULTS.model_dump(mode="json")
