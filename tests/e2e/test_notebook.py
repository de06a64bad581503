"""The example notebook, in a real kernel."""

import nbformat
from nbclient import NotebookClient
from support import ROOT

LATER_CELLS = [
    "def first():\n    return list({'a', 'b'})[0]",
    "try:\n solve(Gacha().always(lambda s: first() != 'c'))\nexcept Exception as error:\n found = str(error)\nfound",
    "class Tally:\n seen = []\ndef noted(s):\n Tally.seen.append(1)\n return True",
    "solve(Gacha().always(noted)).verdict",
]


def test_rules_in_cells_are_solved_and_checked_and_a_distribution_draws_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples" / "gacha.ipynb", as_version=4)
    notebook.cells += map(nbformat.v4.new_code_cell, LATER_CELLS)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": str(tmp_path)}}).execute()
    drawn, quantiles, given, claim, ordered, impure = (
        output["data"] for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output
    )
    assert "<svg" in drawn["text/html"] and "mean 93.446" in drawn["text/plain"]
    assert quantiles["text/plain"] == "(155, 180)"
    assert given["text/plain"].startswith("mean length given lost: 124.595")
    assert "but must be at most 140: 4 too high" in claim["text/plain"]
    assert "order of a set" in ordered["text/plain"]
    assert impure["text/plain"] == "'tested'"
