"""Execute notebooks in place: `python notebooks/rerun.py [NOTEBOOK ...]`, or all of them."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))
# The notebook on users' models imports NumPyro first, whose tqdm warns without ipywidgets.
_QUIET = {"PYTHONWARNINGS": "ignore:IProgress not found"}


def execute(path: Path) -> nbformat.NotebookNode:
    """Run a notebook in a fresh kernel and an empty folder, and return it with new outputs."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=600, record_timing=False, coalesce_streams=True)
        client.execute(cwd=folder, env=os.environ | _QUIET)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = list(filter(_is_more_than_a_bar, cell.outputs))
    return notebook


def _is_more_than_a_bar(output: nbformat.NotebookNode) -> bool:
    """Remove what a progress bar has written over, and say whether anything is left."""
    if output.get("name") != "stderr":
        return True
    output.text = "\n".join(line.rpartition("\r")[2].rstrip() for line in output.text.split("\n"))
    return bool(output.text.strip())


if __name__ == "__main__":
    for path in list(map(Path, sys.argv[1:])) or NOTEBOOKS:
        nbformat.write(execute(path), path)
        print(f"{path.name}: {path.stat().st_size // 1000} kB")
