import re

import nbformat
import pytest
from helpers.runs import ROOT
from nbclient import NotebookClient

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/[0-9]*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_runs_from_top_to_bottom(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    code[0].source, shrunk = re.subn(r"SIZE = \d+", "SIZE = 2", code[0].source)
    assert shrunk == 1
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": path.parent}}).execute()
    for cell in code:
        shown = [output.get("data", {}) for output in cell.outputs]
        assert sum("image/png" in data for data in shown) == cell.source.count(".plot(")
        if "soba_agent.run(" in cell.source:
            assert any("<progress" in data.get("text/html", "") for data in shown)
