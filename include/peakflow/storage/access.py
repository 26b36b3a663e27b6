"""How a Spark job is told to reach object storage."""

import json
import os
from dataclasses import asdict, dataclass, field

# It holds keys, so it travels in the Spark server's environment alone.
_VARIABLE = "PEAKFLOW_STORAGE_ACCESS"


@dataclass(frozen=True)
class StorageAccess:
    """Settings for Hadoop's configuration, and a location in each bucket that they are for."""

    locations: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)  # which yield to the site's own
    login: dict[str, str] = field(default_factory=dict)  # who Spark is; like keys, they never yield
    keys: dict[str, str] = field(default_factory=dict, repr=False)

    def to_environment(self) -> dict[str, str]:
        return {_VARIABLE: json.dumps(asdict(self))} if self.locations else {}

    @classmethod
    def from_environment(cls) -> "StorageAccess":
        return cls(**json.loads(os.environ.get(_VARIABLE, "{}")))
