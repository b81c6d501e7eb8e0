import pytest

from nearkin_plugins.common.banding import BandedIndex


@pytest.fixture
def eager_bands(monkeypatch):
    """Bands even where they would not pay, as on any table that is small enough for a test."""
    monkeypatch.setattr(BandedIndex, "_pays", lambda *_: True)
