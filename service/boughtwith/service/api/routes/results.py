"""What the suggestions earn."""

from datetime import UTC, datetime

from boughtwith.service.api.context import Shared, merchandiser_router
from boughtwith.service.results.models import Result, Results
from boughtwith.service.results.records import Records
from boughtwith.service.results.report import summarise
from boughtwith.service.store.proof import is_synthetic, read_results, read_tests

router = merchandiser_router("/v1/admin", "operators")


@router.get("/results")
def results(context: Shared) -> Results:
    """What carts bought of their suggestions and, with a hold-out, how much more they spent."""
    now, tests = datetime.now(UTC), read_tests(context.store)
    stored = read_results(context.store)
    by_test = {test: Result.model_validate_json(stored[test]) for test in sorted(stored)}
    empty = Records(context.settings.holdout, now)
    current = None
    if tests:
        started, _, holdout, dropped = tests[-1]
        empty = Records(holdout, datetime.fromtimestamp(started / 1000, UTC), dropped=dropped)
        current = by_test.pop(started, None)
    return Results(
        **dict(current or summarise(empty, now)),
        earlier=[*by_test.values()][::-1],
        synthetic=is_synthetic(context.store),
    )
