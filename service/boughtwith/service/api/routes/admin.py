"""The routes that operators call."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated

from fastapi import HTTPException, Query, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from boughtwith.service.api.context import Context, Shared, Who, admin_router, merchandiser_router
from boughtwith.service.api.describing import problems
from boughtwith.service.domain.callers import Role
from boughtwith.service.domain.changes import Change
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.mapping.topics import mapped_topics
from boughtwith.service.status.history import as_history
from boughtwith.service.status.models import History, Status
from boughtwith.service.status.status import ask_log, read_status
from boughtwith.service.store.changes import note_change
from boughtwith.service.store.health.history import read_readings
from boughtwith.service.store.health.runs import is_miner_running
from boughtwith.service.store.mapped_topics import reread
from boughtwith.service.store.rules.jobs import OVERRULED, Job, add_job, read_job
from boughtwith.service.store.rules.rollback import roll_back
from boughtwith.service.store.rules.versions import live_version

router = admin_router("/v1/admin", "operators")
viewing = merchandiser_router("/v1/admin", "operators")

_WAIT_SECONDS = 900
_NO_MINER_SECONDS = 30
_POLL_SECONDS = 0.02


class Me(BaseModel):
    name: str
    role: Role


@viewing.get("/me")
async def me(who: Who) -> Me:
    """Whose the token is."""
    return Me(name=who.name, role=who.role)


@viewing.get("/status")
def status(context: Shared) -> Status:
    """The live rules, how the events are getting on, and what needs attention."""
    return read_status(context.settings, context.store, context.rules, ask_log(context.log))


@viewing.get("/history")
def history(context: Shared) -> History:
    """The main figures of the status over the last hour."""
    return as_history(read_readings(context.store))


@router.post("/remine", status_code=202, responses={200: {"model": Job}, **problems(409, 504)})
async def remine(context: Shared, who: Who, response: Response, wait: bool = False) -> Job:
    """Mine every event accepted so far. With `wait`, answer once the result is being served.

    With `wait`, it also covers what the mapped topics hold. If an unfinished job covers the same
    events and catalogue, the answer is that job.
    """
    if wait and (topics := mapped_topics(context.settings)):
        from boughtwith.service.mapper.waiting import Backlog  # Kafka is slow to import.

        backlog = await run_in_threadpool(Backlog, context.settings, context.store, topics)
        await _until(backlog.is_mapped, "The mapped topics are still being read")
    asked = Job(end_offsets=await run_in_threadpool(context.log.end_offsets))
    if (job := await run_in_threadpool(add_job, context.store, asked)).id == asked.id:
        listed = Change(who=who.name, kind="remine", summary="Asked for a re-mine.")
        await run_in_threadpool(note_change, context.store, listed)
    if not wait:
        response.headers["Location"] = f"{router.prefix}/remine/{job.id}"
        return job
    await _until(lambda: _has_ended(context, job), f"Job {job.id} has not finished")
    job = await run_in_threadpool(remine_job, job.id, context)
    if job.error == OVERRULED:
        raise HTTPException(409, OVERRULED)
    if job.error:
        raise HTTPException(409, f"Mining failed: {job.error}")
    if job.version:
        await _until_served(context, job.version)
    response.status_code = 200
    return job


@router.get("/remine/{job_id}", responses=problems(404))
def remine_job(job_id: str, context: Shared) -> Job:
    """A requested re-mine. Finished ones are kept for an hour."""
    if job := read_job(context.store, job_id):
        return job
    raise HTTPException(404, "There is no such job.")


@router.post("/rollback", responses=problems(409, 504))
async def rollback(
    context: Shared,
    who: Who,
    leaving: Annotated[str, Query(alias="from", description="Only if this version is live.")] = "",
    to: Annotated[
        str | None, Query(min_length=1, description="One of the status's `versions`.")
    ] = None,
) -> Status:
    """Serve an earlier version, by default the status's `rollback_offer`, and discard newer ones.

    Mining is paused until a re-mine is requested. One that was requested before this call fails.
    """
    if not (version := await run_in_threadpool(roll_back, context.store, leaving, to or "")):
        if leaving and leaving != await run_in_threadpool(live_version, context.store):
            raise HTTPException(409, "Another version is live now. Nothing was rolled back.")
        if to:
            raise HTTPException(409, "That version is not kept. Nothing was rolled back.")
        raise HTTPException(409, "There is no earlier version to roll back to.")
    listed = Change(who=who.name, kind="rollback", summary=f"Rolled back to version {version}.")
    await run_in_threadpool(note_change, context.store, listed)
    await _until_served(context, version)
    return await run_in_threadpool(status, context)


@router.post("/topics/{topic}/reread", status_code=204, responses=problems(404))
def reread_topic(topic: str, context: Shared) -> None:
    """Read a mapped topic again from its oldest record, as after correcting the mapping."""
    if topic not in mapped_topics(context.settings):
        raise HTTPException(404, "The mapping names no such topic.")
    reread(context.store, topic)


def _has_ended(context: Context, job: Job) -> bool:
    if remine_job(job.id, context).state in ("done", "failed"):
        return True
    if time.time() - job.requested_at > _NO_MINER_SECONDS and not is_miner_running(context.store):
        raise UnavailableError(f"No re-miner is running. Job {job.id} waits for one.")
    return False


async def _until_served(context: Context, version: str) -> None:
    await _until(lambda: context.rules.all_serve(version), f"Not every worker serves {version}")


async def _until(condition: Callable[[], bool], otherwise: str) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not await run_in_threadpool(condition):
        if time.monotonic() > deadline:
            raise HTTPException(504, f"{otherwise} after {_WAIT_SECONDS} s.")
        await asyncio.sleep(_POLL_SECONDS)
