import runpy
from pathlib import Path


def test_the_example_prints_the_papers_figures(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/compare_partitions.py")
    printed = capsys.readouterr().out
    for expected in ("0.335060", "0.786698  (columns 3 -> 4, 4 -> 3)", "0.648297", "0.736449", "adjusted_rand"):
        assert expected in printed
