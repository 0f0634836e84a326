from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@each_notebook
def test_a_notebook_is_stored_without_outputs(path):
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in nbformat.read(path, 4).cells)


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_and_shows_pictures(path, tmp_path):
    notebook = NotebookClient(nbformat.read(path, 4), timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    # A display method that fails leaves an error among the outputs without stopping the notebook.
    assert not [output for output in outputs if output.output_type == "error" or "Warning" in output.get("text", "")]
    shown = [output.data for output in outputs if "data" in output]
    assert any("image/png" in data or "image/gif" in data.get("text/html", "") for data in shown)
    assert not list(tmp_path.iterdir())
