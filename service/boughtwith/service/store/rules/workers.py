"""Which version each API worker is serving, and which it has read last.

A caller can wait until all serve a version. The one that a worker has read is kept, since the
worker reads the next as a difference from it.

Redis's clock times the reports, so the workers' clocks need not agree.
"""

from boughtwith.service.store.connection import Store

REPORT_SECONDS = 2
_SILENT_SECONDS = 3 * REPORT_SECONDS

_FORGET_SILENT = f"""#!lua flags=allow-oom
local now, reports, recent = redis.call('TIME')[1], redis.call('HGETALL', KEYS[1]), {{}}
for at = 1, #reports, 2 do
  local reported_at, versions = string.match(reports[at + 1], '(%S+) (.*)')
  if now - reported_at > {_SILENT_SECONDS} then redis.call('HDEL', KEYS[1], reports[at])
  else table.insert(recent, versions) end
end
"""
_REPORT = _FORGET_SILENT + "redis.call('HSET', KEYS[1], ARGV[1], now .. ' ' .. ARGV[2])"
_READ = _FORGET_SILENT + "return recent"


def report_worker(store: Store, worker: str, served: str, read: str = "") -> None:
    store.run(_REPORT, [store.keys.api_workers], worker, f"{served} {read}")


def forget_worker(store: Store, worker: str) -> None:
    store.call("HDEL", store.keys.api_workers, worker)


def served_versions(store: Store) -> set[str]:
    return {served for served, _, _ in _recent_reports(store)}


def read_versions(store: Store) -> set[str]:
    return {read for _, _, read in _recent_reports(store)}


def _recent_reports(store: Store) -> list[tuple[str, str, str]]:
    return [report.decode().partition(" ") for report in store.run(_READ, [store.keys.api_workers])]
