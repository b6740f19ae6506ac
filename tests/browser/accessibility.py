"""axe-core's verdict on a page as it stands."""

from axe_playwright_python.sync_playwright import Axe

SERIOUS = ("serious", "critical")
# Colours that are still fading in would be measured half way.
STILL = "reduce"


def serious_faults(page):
    violations = Axe().run(page).response["violations"]
    return [
        f"{violation['id']}: {node['html']}\n{node['failureSummary']}"
        for violation in violations
        if violation["impact"] in SERIOUS
        for node in violation["nodes"]
    ]


def assert_accessible(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme, reduced_motion=STILL)
        page.wait_for_selector(f"html[data-theme={scheme}]", state="attached")
        faults = serious_faults(page)
        assert not faults, f"{page.url} in {scheme}:\n" + "\n".join(faults)
