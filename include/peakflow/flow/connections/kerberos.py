"""Logging in to Kerberos with the keytab that Airflow's own `[kerberos]` section names."""

import base64
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airflow.sdk import conf

from peakflow.errors import InputError, error_line
from peakflow.flow.airflow_internals import kerberos_principal

_NO_KDC_ANSWERS = 2529639068  # KRB5_KDC_UNREACH, which may pass by itself


@dataclass(frozen=True)
class Keytab:
    path: Path
    principal: str


def is_on() -> bool:
    return conf.get("core", "security", fallback=None) == "kerberos"


def site_keytab() -> Keytab | None:
    """Return Airflow's keytab, or None on a machine that is given tickets, as by a sidecar."""
    path = _keytab_path()
    return Keytab(path, kerberos_principal()) if os.access(path, os.R_OK) else None


def log_in() -> str:
    """Get a ticket, and return its principal and where it came from."""
    name, keytab = _credentials().name, site_keytab()
    return f"{name}, from {keytab.path if keytab else 'the ticket cache'}"


def authorization(host: str) -> str:
    """Return the Authorization header for one request to the Hadoop web server on this host."""
    gssapi = _gssapi()
    server = gssapi.Name(f"HTTP@{host}", gssapi.NameType.hostbased_service)
    context = gssapi.SecurityContext(name=server, creds=_credentials(), usage="initiate")
    try:
        return f"Negotiate {base64.b64encode(context.step()).decode()}"
    except gssapi.exceptions.GSSError as error:
        raise _explained(f"Kerberos gives no ticket for HTTP/{host}", error) from None


def _credentials() -> Any:
    """Return Kerberos credentials. A keytab's tickets are kept and renewed in memory."""
    gssapi, keytab = _gssapi(), site_keytab()
    if keytab is None:
        try:
            credentials = gssapi.Credentials(usage="initiate")
            if credentials.lifetime:
                return credentials
        except gssapi.exceptions.GSSError:
            pass
        raise InputError(
            f"The keytab {_keytab_path()} is missing or unreadable, and there is no Kerberos "
            "ticket either. Correct [kerberos] keytab."
        )
    cache = f"MEMORY:peakflow-{hashlib.sha256(repr(keytab).encode()).hexdigest()}"
    try:
        return gssapi.Credentials(
            name=gssapi.Name(keytab.principal, gssapi.NameType.kerberos_principal),
            usage="initiate",
            store={"client_keytab": str(keytab.path), "ccache": cache},
            mechs=[gssapi.MechType.kerberos],
        )
    except gssapi.exceptions.GSSError as error:
        raise _explained(f"Cannot log in as {keytab.principal} with {keytab.path}", error) from None


def _keytab_path() -> Path:
    return Path(conf.get_mandatory_value("kerberos", "keytab")).expanduser().absolute()


def _explained(what: str, error: Any) -> Exception:
    kind = ConnectionError if error.min_code == _NO_KDC_ANSWERS else InputError
    return kind(f"{what}: {error_line(error).rpartition('): ')[2].rstrip(' .')}.")


def _gssapi() -> Any:
    try:
        import gssapi
    except ImportError:
        raise InputError(
            "[core] security is kerberos, but the gssapi package is missing. Install peakflow's "
            "`hdfs` extra with its dependencies."
        ) from None
    return gssapi
