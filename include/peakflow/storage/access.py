"""The settings and keys with which a Spark job reaches object storage."""

import json
import os
from dataclasses import asdict, dataclass, field

# The value holds keys, so it is passed only in the Spark server's environment.
_VARIABLE = "PEAKFLOW_STORAGE_ACCESS"


@dataclass(frozen=True)
class StorageAccess:
    """Settings for Hadoop's configuration, and a location in each bucket that they are for."""

    locations: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)  # the site's own settings override these
    # Who Spark logs in as; like `keys`, it overrides the site's own.
    login: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict, repr=False)

    def to_environment(self) -> dict[str, str]:
        return {_VARIABLE: json.dumps(asdict(self))} if self.locations else {}

    @classmethod
    def from_environment(cls) -> "StorageAccess":
        return cls(**json.loads(os.environ.get(_VARIABLE, "{}")))
