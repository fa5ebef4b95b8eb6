"""Print each race as times, ratios to congruo and targets."""

import pytest

import congruo

RESULTS = {}


@pytest.fixture
def results():
    return RESULTS


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:Benchmark fixture was not used")


def pytest_unconfigure():
    congruo.show_config()
    for title, rows in RESULTS.items():
        print(f"\n{title}")
        for runner, seconds, target, score in rows:
            ratio = seconds / rows[0][1]
            verdict = "" if target is None else f"target {target:.3g}x {'met' if ratio >= target else 'MISSED'}"
            figure = "" if score is None else f"{score:.7g}"
            print(f"  {runner:<28}{1000 * seconds:>13.4f} ms{ratio:>10.2f}x  {verdict:<22}{figure}".rstrip())
