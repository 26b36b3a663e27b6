"""Requests, as a run's first task would make them."""

import uuid
from datetime import date

from peakflow.core.request import Request
from peakflow.pipeline import find_pipeline


def new_request(
    name, root="", day="2026-01-10", run_id=None, timezone="UTC", partitions=None, **settings
):
    """A run of the pipeline with this name, with one folder for all its steps."""
    pipeline, run_id = find_pipeline(name), run_id or uuid.uuid4().hex
    folder = f"{root}/{name.partition(':')[0]}/{day}/{run_id}"
    return Request(
        pipeline=name,
        settings=pipeline.settings.parse(settings),
        dag_id=name,
        run_id=run_id,
        day=date.fromisoformat(str(day)),
        timezone=timezone,
        root=root,
        input=folder,
        output=folder,
        partitions=partitions,
    )
