"""MySQL's TLS options, as PyMySQL takes them.

A URL holds only text, and PyMySQL takes any text for true, even `false`.
"""

import ssl
from collections.abc import Mapping
from typing import Any

from peakflow.errors import InputError, choices

_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_SWITCHES = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_FILES_AND_CIPHERS = {
    "ssl_ca": "ca",
    "ssl_capath": "capath",
    "ssl_cert": "cert",
    "ssl_key": "key",
    "ssl_key_password": "password",
    "ssl_cipher": "cipher",
}


def tls_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the driver's arguments for the `ssl_*` options of a URL."""
    given = {key: options[name] for name, key in _FILES_AND_CIPHERS.items() if options.get(name)}
    mode = str(options.get("ssl_mode") or _implied_mode(options, given)).upper()
    if mode not in _MODES:
        raise InputError(f"ssl_mode cannot be {mode!r}. Choose from: {choices(_MODES)}.")
    if mode == "DISABLED":
        return {"ssl_disabled": True}
    if mode == "PREFERRED" and not given:
        return {}
    checks = {"verify_mode": mode.startswith("VERIFY"), "check_hostname": mode == "VERIFY_IDENTITY"}
    if checks["verify_mode"] and not given.keys() & {"ca", "capath"}:
        # Left to find the system's authorities itself, PyMySQL skips the check of the host's name.
        system = ssl.get_default_verify_paths()
        given |= {"ca": system.cafile, "capath": system.openssl_capath}
    return {"ssl": given | checks}


def _implied_mode(options: Mapping[str, Any], given: Mapping[str, str]) -> str:
    if _switch(options, "ssl_disabled", False):
        return "DISABLED"
    verifies = _switch(options, "ssl_verify_cert", bool(given.keys() & {"ca", "capath"}))
    checks_host = _switch(
        options, "ssl_check_hostname", verifies and "ssl_verify_cert" not in options
    )
    if _switch(options, "ssl_verify_identity", checks_host):
        return "VERIFY_IDENTITY"
    if verifies:
        return "VERIFY_CA"
    return "REQUIRED" if given else "PREFERRED"


def _switch(options: Mapping[str, Any], name: str, default: bool) -> bool:
    try:
        return _SWITCHES[str(options.get(name, default)).lower()]
    except KeyError:
        raise InputError(f"{name} must be true or false, not {options[name]!r}.") from None
