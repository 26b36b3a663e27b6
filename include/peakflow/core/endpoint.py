"""Where a Spark Connect server listens."""

from dataclasses import dataclass, field

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    token: str | None = field(default=None, repr=False)
    user: str | None = None
    use_ssl: bool = False

    @property
    def is_local(self) -> bool:
        return self.host in ("localhost", LOOPBACK)

    @property
    def is_private(self) -> bool:
        """Tell whether traffic to the server is local or encrypted. A token implies TLS."""
        return self.is_local or self.use_ssl or self.token is not None
