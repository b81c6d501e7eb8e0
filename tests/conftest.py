import os
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from nearkin.registry import Registry, catalog

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def public_data():
    """Finds a public data set under NEARKIN_DATA. None is committed, so a test that needs one may be skipped."""

    def find(name):
        path = Path(os.environ.get("NEARKIN_DATA", Path(__file__).parents[2] / "shared" / "data")) / name
        if not path.exists():
            pytest.skip(f"{name} is not in the folder that NEARKIN_DATA names")
        return path

    return find


@pytest.fixture
def install_plugins(tmp_path, monkeypatch):
    """Installs modules, given as name=source, beside the built-in plugins for one test."""

    def install(**sources):
        folder = tmp_path / "plugins"
        folder.mkdir(exist_ok=True)
        for name, source in sources.items():
            (folder / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)
        points = [*entry_points(group="nearkin"), *(EntryPoint(name, name, "nearkin") for name in sources)]
        monkeypatch.setattr(catalog, "_registry", Registry(points))

    return install
