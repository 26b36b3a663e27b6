"""The entry point of the `peakflow` command, and its answers to errors."""

import gc
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

import sqlalchemy as sa

from peakflow.cli import embedded
from peakflow.cli.arguments import parser
from peakflow.errors import InputError, error_line

# At Python's 700, a fifth of the time that imports take goes to looking for garbage among them.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    top = parser()
    args, rest = top.parse_known_args(argv)
    if rest and args.command != "airflow":
        top.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        if args.airflow_home:
            embedded.use_other(args.airflow_home)
        else:
            embedded.activate()
        if args.command == "airflow":
            return _airflow(rest)
        if args.command != "ui":
            _connect_to_airflow()
        status = resolve_name(args.action)(args) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return 128 + signal.SIGPIPE
    except (InputError, OSError) as error:
        print(f"peakflow: {error}", file=sys.stderr)
    except sa.exc.OperationalError as error:
        print(f"peakflow: the database said: {error_line(error)}", file=sys.stderr)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        gc.freeze()  # or Python spends seconds on Airflow's objects as it exits
    return 1


def _connect_to_airflow() -> None:
    """Read Airflow's connections, and show peakflow's notices without Airflow's log format."""
    chatty = "airflow.providers.amazon=WARNING airflow.providers.celery=ERROR openlineage=WARNING"
    os.environ.setdefault("AIRFLOW__LOGGING__NAMESPACE_LEVELS", chatty)
    from peakflow.flow import airflow_internals

    airflow_internals.read_connections_from_the_database()
    notices = logging.getLogger("peakflow")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    notices.propagate = False


def _airflow(arguments: list[str]) -> int:
    command = [sys.executable, "-m", "airflow", *arguments]
    if arguments[:2] not in (["backfill", "create"], ["dags", "trigger"]):
        os.execv(sys.executable, command)
    status = subprocess.run(command).returncode

    from peakflow.flow.metadata.history import paused_notices

    for notice in paused_notices():  # Airflow does not warn that the runs will wait
        print(notice, file=sys.stderr)
    return status
