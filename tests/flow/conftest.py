import pytest

from tests.flow.command import Command


@pytest.fixture(scope="session")
def peakflow(tmp_path_factory):
    return Command(tmp_path_factory.mktemp("home"))
