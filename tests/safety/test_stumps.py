"""A worker that is killed as it writes leaves nothing in the finished folder."""

from nearkin.runtime.writing import whole_file, whole_folder


def test_an_unfinished_file_is_no_part_of_the_folder(tmp_path):
    with whole_folder(tmp_path / "results") as folder:
        killed = whole_file(folder / "part", "the results")
        killed.__enter__().write(b"half")
        with whole_file(folder / "part", "the results") as again:
            again.write(b"whole")
    assert {file.name: file.read_bytes() for file in (tmp_path / "results").iterdir()} == {"part": b"whole"}
