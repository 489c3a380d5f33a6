import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def row_names(text):
    return [line.split("|")[1] for line in text.splitlines() if line.startswith("|")]


def test_the_benchmark_prints_the_tables_in_the_docs_and_fails_on_a_miss():
    command = [sys.executable, ROOT / "benchmarks" / "calibration.py", "--runs", "2"]
    done = subprocess.run(command, capture_output=True, text=True)
    documented = (ROOT / "docs" / "statistics.md").read_text().partition("## Calibration")[2]
    assert row_names(done.stdout) == row_names(documented), done.stderr
    assert done.returncode == 1  # two runs cannot show any power to within 5 points
