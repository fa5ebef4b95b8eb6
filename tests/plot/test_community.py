import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/community.py"


def test_the_example_prints_its_tests_and_writes_its_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "999 permutations within strata" in capsys.readouterr().out
    assert (tmp_path / "figures/community.png").stat().st_size > 10_000
