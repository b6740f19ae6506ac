"""The rules of a file import, with which other ways in are compared."""

from tests.e2e.processes import User


def after_import(orders_file, tmp_path, settings):
    """A user who has imported the file into the namespace of `settings`, and mined it."""
    user = User(
        tmp_path / "home",
        BOUGHTWITH_REDIS_URL=settings.redis_url.get_secret_value(),
        BOUGHTWITH_REMINE_INTERVAL="3600",
    )
    with user.up(BOUGHTWITH_NAMESPACE=settings.namespace):
        user.run("import", orders_file)
        user.run("remine")
        assert user.json("status")["rules"] > 500
    return user
