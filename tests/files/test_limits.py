"""Small files that would take all the memory there is. They are read in one process, under a cap."""

import gzip
import json
import subprocess
import sys

import pytest
import xlsxwriter

READER = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
import nearkin as nk
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        print(path.name, nk.read(path).shape)
    except nk.NearkinError as error:
        print(path.name, error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_files_past_a_limit_are_refused_and_large_cells_are_not(tmp_path):
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({f"key_{n}": n}) + "\n" for n in range(60_000)))
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b"a,b\n") + gzip.compress(b"1,2\n" * 1_000_000) * 1500)
    with xlsxwriter.Workbook(tmp_path / "c.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["a", 1, 2])
        sheet.write("Z1048576", "stray")
    (tmp_path / "d.csv").write_text("a," * 5000 + "\n" * 100_000)
    (tmp_path / "e.csv").write_text("a,b\n1," + "," * 200_000)
    (tmp_path / "f.csv").write_text("id,text\n1," + "a1" * 60_000 + " x\n2," + "1" * 99_999 + "x\n3,a" + '"' * 99_999)
    run = subprocess.run([sys.executable, "-c", READER, tmp_path], capture_output=True, text=True, check=True)
    expected = ["1 cell in", "300 times its size", "row 1048576", "1 cell in", "limit is 100,000", "(3, 2)"]
    for line, words in zip(run.stdout.splitlines(), expected, strict=True):
        assert words in line
