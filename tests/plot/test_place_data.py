import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/place_data.py"


def test_the_example_prints_results_and_writes_its_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "2.9185" in capsys.readouterr().out
    kinds = ("", "_pca", "_scree", "_circle", "_sammon")
    written = {path.name for path in (tmp_path / "figures").iterdir()}
    assert written == {f"{name}{kind}.png" for name in ("iris", "glass") for kind in kinds}
