import multiprocessing
import signal
from datetime import UTC, datetime

import pytest

from peakflow.cli.watchdog import watched


@pytest.mark.timeout(120)
def test_a_fork_that_lives_on_does_not_keep_the_command_waiting():
    listener = multiprocessing.get_context("fork").Process(target=signal.pause, daemon=True)
    with watched("friend_groups", datetime.now(UTC)):
        listener.start()
    assert listener.is_alive()
    listener.kill()
