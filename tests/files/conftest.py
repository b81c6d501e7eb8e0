import pytest

import nearkin as nk


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return nk.read(tmp_path / name, **options).to_dict(as_series=False)

    return read
