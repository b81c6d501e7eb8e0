"""Every snippet in the README and the docs runs, page by page, in a folder that holds the example data.

`python` blocks are executed, `pycon` blocks are doctests, and the `$ nearkin` lines of `console` blocks must
succeed. A block whose fence carries `title="name"` is saved as that file.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from nearkin.cli.app import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
RUNNABLE = re.compile(r"^```py|^\$ nearkin", re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if RUNNABLE.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_snippets_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples" / "data", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "examples" / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "snippets"}
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(code)
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert runner.run(test, clear_globs=False).failed == 0
            names = test.globs
        elif language == "console":
            for command in re.findall(r"^\$ (nearkin(?:.*\\\n)*.*)", code, re.MULTILINE):
                run_in_this_process(command, capsys)


def run_in_this_process(command, capsys):
    words, *file = command.rsplit(" > ", 1) if re.search(r" > \S+$", command) else [command]
    capsys.readouterr()
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(words.replace("\\\n", " "), comments=True)[1:])
    out, err = capsys.readouterr()
    assert not stop.value.code, f"{command}\n{err}"
    if file:
        Path(file[0]).write_text(out)
