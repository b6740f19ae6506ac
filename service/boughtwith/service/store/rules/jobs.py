"""Requests to re-mine, from the API to whichever re-miner holds the lease, and their results."""

import secrets
import time
from typing import Literal

from pydantic import BaseModel, Field

from boughtwith.service.store.connection import Store
from boughtwith.service.store.lease import Lease

_RESULT_SECONDS = 3_600
OVERRULED = "A rollback came after this request, and it holds. Re-mine again to resume mining."

_ADD = """#!lua flags=allow-oom
local waiting, overruled, last = unpack(KEYS)
local covers, id = unpack(redis.call('HMGET', last, 'covers', 'job'))
if covers == ARGV[1] and redis.call('SISMEMBER', overruled, id) == 0 then
  local unfinished = redis.call('HGET', waiting, id)
  if unfinished then return unfinished end
end
redis.call('HSET', waiting, ARGV[2], ARGV[3])
redis.call('HSET', last, 'covers', ARGV[1], 'job', ARGV[2])
redis.call('EXPIRE', last, ARGV[4])
return ARGV[3]
"""
_FINISH = """
local overruled = redis.call('SREM', KEYS[3], ARGV[1]) == 1
redis.call('SET', KEYS[2], overruled and ARGV[3] or ARGV[2], 'EX', ARGV[4])
redis.call('HDEL', KEYS[1], ARGV[1])
"""

Stage = Literal["waiting", "reading", "tuning", "mining", "publishing"]


class Job(BaseModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    state: Literal["queued", "running", "done", "failed"] = "queued"
    stage: Stage = Field(
        default="waiting",
        description="How far it has got. It waits for the consumer to read what came before the "
        "request, and for a re-miner. With nothing new to mine, it ends after `tuning`.",
    )
    requested_at: float = Field(default_factory=time.time, description="Epoch seconds.")
    end_offsets: dict[int, int] = Field(description="The job covers the log up to these offsets.")
    version: str | None = Field(default=None, description="The live version when it was done.")
    changed: bool | None = Field(
        default=None, description="Once it is done: false if there was nothing new to mine."
    )
    error: str | None = Field(default=None, description="Why it failed, such as a later rollback.")


def add_job(store: Store, job: Job) -> Job:
    """Gives the last job instead, if that is unfinished and covers the same."""
    keys = store.keys
    covers = repr((sorted(job.end_offsets.items()), store.call("GET", keys.catalog_revision)))
    own = [keys.waiting_jobs, keys.overruled_jobs, keys.last_request]
    stored = store.run(_ADD, own, covers, job.id, job.model_dump_json(), _RESULT_SECONDS)
    return Job.model_validate_json(stored)


def read_job(store: Store, job_id: str) -> Job | None:
    # In the order that a job moves, so that it can't slip between the two reads.
    stored = store.call("HGET", store.keys.waiting_jobs, job_id) or store.call(
        "GET", store.keys.finished_job(job_id)
    )
    return Job.model_validate_json(stored) if stored else None


def waiting_jobs(store: Store) -> list[Job]:
    return list(map(Job.model_validate_json, store.call("HVALS", store.keys.waiting_jobs)))


def overruled_jobs(store: Store) -> set[str]:
    """The ids of the waiting jobs that were requested before a rollback."""
    return {job.decode() for job in store.call("SMEMBERS", store.keys.overruled_jobs)}


def update_job(store: Store, lease: Lease, job: Job) -> None:
    """However an overruled job ends, it is stored as failed for that reason."""
    waiting, stored = store.keys.waiting_jobs, job.model_dump_json()
    if job.state in ("done", "failed"):
        failure = {"state": "failed", "version": None, "changed": None, "error": OVERRULED}
        overruled = job.model_copy(update=failure)
        keys = [waiting, store.keys.finished_job(job.id), store.keys.overruled_jobs]
        results = stored, overruled.model_dump_json()
        lease.run(_FINISH, keys, job.id, *results, _RESULT_SECONDS, when_full=True)
    else:
        lease.call("HSET", waiting, job.id, stored, when_full=True)
