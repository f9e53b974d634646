import shutil
from pathlib import Path

import pytest

from tests.flows.processes import Api


@pytest.fixture(scope="session")
def history(server):
    """The shared server's REST API."""
    api = Api(server.origin, server.auth)
    with api.http:
        yield api


@pytest.fixture
def recipe_of(tmp_path):
    """Writes a recipe from the given steps, which may be those of troublemakers.py."""

    def write(*steps):
        shutil.copy(Path(__file__).with_name("troublemakers.py"), tmp_path)
        path = tmp_path / "trouble.yaml"
        path.write_text(f"plugins: [troublemakers.py]\nsteps: [{', '.join(steps)}]\n")
        return path

    return write
