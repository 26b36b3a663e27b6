"""Others who use the machine and the database while a job runs."""

import threading
from concurrent.futures import Future
from contextlib import contextmanager

import sqlalchemy as sa

from tests.stack.services import wait_for


def in_background(function, *arguments):
    """A daemon thread, so that a call that hangs fails its test and not the whole run."""
    future = Future()

    def call():
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future


@contextmanager
def repeating(action, pause):
    """Call `action` again and again, from before the block to after it. Yields its results."""
    results, ended = [action()], threading.Event()

    def repeat():
        while not ended.wait(pause):
            results.append(action())
        results.append(action())

    future = in_background(repeat)
    try:
        yield results
    finally:
        ended.set()
        future.result(timeout=300)


@contextmanager
def locking(engine, table, readers_too=False):
    """Lock a table against writes. Yields a function that waits until someone is held up."""
    lock, waiting = {
        "postgresql": (
            f"LOCK TABLE {table} IN {'ACCESS EXCLUSIVE' if readers_too else 'SHARE'} MODE",
            f"SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = '{table}'::regclass",
        ),
        "mysql": (
            f"LOCK TABLES {table} {'WRITE' if readers_too else 'READ'}",
            "SELECT count(*) FROM information_schema.processlist WHERE state LIKE 'Waiting%lock'",
        ),
    }[engine.dialect.name]

    def held_up():
        with engine.connect() as connection:
            return connection.scalar(sa.text(waiting))

    with engine.connect() as holder:
        holder.execute(sa.text(lock))
        try:
            yield lambda: wait_for(held_up, f"someone to need {table}")
        finally:
            holder.invalidate()  # frees the lock, and minds no dead server
