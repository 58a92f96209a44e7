"""Every notebook runs on the toy data, agrees with the package, and bears out its solutions."""

import ast
import re
import subprocess
import symtable
from collections import Counter

import nbformat
import pytest
from nbclient import NotebookClient

import bowlab
from bowlab.runtime.files import CHECKOUT

NOTEBOOKS = sorted(CHECKOUT.glob("notebooks/*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def solutions(path):
    page = (CHECKOUT / "docs/solutions.md").read_text(encoding="utf-8")
    section = page.split("\n## Notebook ")[int(path.stem[:2])]
    return re.findall(r"```py\n(.*?)```", section, re.DOTALL)


def printed(cells):
    return "".join(output.get("text", "") for cell in cells for output in cell.outputs)


@each_notebook
def test_it_runs_and_its_solutions_hold(path, tmp_path):
    notebook, answers = nbformat.read(path, 4), solutions(path)
    exercises = re.findall(r"^\d\. ", notebook.cells[-1].source, re.MULTILINE)
    assert len(exercises) == len(answers) == sum("assert " in answer for answer in answers) == 3
    lesson = code_cells(notebook)
    for cell in lesson:  # The network would take longer than all the rest.
        cell.source = cell.source.replace('find_spec("torch")', 'find_spec("no_torch")')
    notebook.cells += map(nbformat.v4.new_code_cell, answers)
    NotebookClient(notebook).execute(cwd=tmp_path)

    assert ("Skipping DINOv2" in printed(lesson)) == path.stem.endswith("beyond_sift")
    checks = sum(cell.source.count("bowlab agrees:") for cell in lesson)
    assert printed(lesson).count("bowlab agrees: True") == checks
    outputs = [output for cell in lesson for output in cell.outputs]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert not any('role="alert"' in out.get("data", {}).get("text/html", "") for out in outputs)


@each_notebook
def test_it_imports_only_public_names(path):
    source = "\n".join(cell.source for cell in code_cells(nbformat.read(path, 4)))
    names = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module="bowlab"):
                names |= {alias.name for alias in node.names}
            case ast.Attribute(value=ast.Name(id="bowlab")):
                names.add(node.attr)
    assert names and names <= set(bowlab.__all__)
    assert not re.search(r"(from|import) bowlab\.|\._[a-z]", source)


@each_notebook
def test_no_cell_rebinds_a_name_of_another(path):
    """So running a cell again cannot change what another cell's live view draws."""
    bound = Counter()
    for cell in code_cells(nbformat.read(path, 4)):
        symbols = symtable.symtable(cell.source, path.name, "exec").get_symbols()
        in_comprehensions = {
            name.id
            for node in ast.walk(ast.parse(cell.source))
            if isinstance(node, ast.comprehension)
            for name in ast.walk(node.target)
            if isinstance(name, ast.Name)
        }
        bound.update({s.get_name() for s in symbols if s.is_assigned()} - in_comprehensions)
    assert [name for name, cells in bound.items() if cells > 1] == []


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this is not a git checkout")
@each_notebook
def test_committed_outputs_are_one_run_on_the_toy_data(path):
    """`make notebooks` makes them so. Edits that are not staged are the user's own affair."""
    staged = subprocess.check_output(["git", "show", f":notebooks/{path.name}"], cwd=CHECKOUT)
    notebook = nbformat.reads(staged.decode(), 4)
    cells = code_cells(notebook)
    sources = re.findall(r"^Using .*", printed(cells), re.MULTILINE)
    assert sources and all("toy " in source for source in sources)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert b"application/vnd.jupyter.widget" not in staged
    assert len(staged) < 1_000_000
