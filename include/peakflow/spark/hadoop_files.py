"""Locations as Spark's Hadoop client reads them."""

import re

from peakflow.storage.object_location import object_location


def qualified(location: str) -> str:
    """An absolute path is local, whatever the default file system."""
    if place := object_location(location):
        return place.hadoop_uri
    return location if "://" in location else f"file://{location}"


def pattern_for(location: str) -> str:
    """What to hand to Spark's readers, which take brackets and stars for wildcards."""
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", qualified(location))
