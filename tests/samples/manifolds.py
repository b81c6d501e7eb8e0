from tests.samples.vectors import POINTS

SAMPLES = {
    "isomap": ({"k": 3}, POINTS),
    "snn": ({"k": 4, "base": {"metric": "cosine"}}, POINTS),
}
