import csv
import io
import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from nearkin.cli.app import main


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def csv(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture
def nearkin(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, 80 columns wide, in a folder that holds the example data."""
    shutil.copytree(Path(__file__).parents[2] / "examples" / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("NEARKIN_DB", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run
