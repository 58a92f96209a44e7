"""What nbval, which runs every lesson on the toy data, does not check."""

import ast
import re
import subprocess
import symtable
from collections import Counter

import nbformat
import pytest

import bowlab
from bowlab.runtime.files import CHECKOUT

LESSONS = sorted(CHECKOUT.glob("notebooks/0*.ipynb"))
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def sources(path):
    return [cell.source for cell in code_cells(nbformat.read(path, 4))]


def solutions(path):
    page = (CHECKOUT / "docs/solutions.md").read_text(encoding="utf-8")
    section = page.split(f"\n## Notebook {int(path.stem[:2])}\n")[1].split("\n## ")[0]
    return re.findall(r"```py\n(.*?)```", section, re.DOTALL)


def names_in(code):
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}


def names_bound_by(code):
    symbols = symtable.symtable(code, "cell", "exec").get_symbols()
    loops = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.comprehension)]
    private = {name for loop in loops for name in names_in(ast.unparse(loop.target))}
    return {each.get_name() for each in symbols if each.is_local()} - private


def steps_needed_by(code, path):
    """The lesson's statements that some code depends on, so that the rest need not run twice."""
    steps = [ast.unparse(step) for cell in sources(path) for step in ast.parse(cell).body]
    wanted, needed = names_in(code) - names_bound_by(code), []
    for step in reversed(steps):
        if names_bound_by(step) & wanted:
            wanted |= names_in(step)
            needed.insert(0, step)
    return needed


@each_lesson
def test_its_solutions_hold(path, tmp_path, monkeypatch):
    answers = solutions(path)
    exercises = re.findall(r"^\d\. ", nbformat.read(path, 4).cells[-1].source, re.MULTILINE)
    assert len(exercises) == len(answers) == sum("assert " in answer for answer in answers) == 3
    monkeypatch.chdir(tmp_path)
    code = "\n".join(answers)
    exec("\n".join([*steps_needed_by(code, path), code]), {"__name__": "lesson"})


@pytest.mark.parametrize("path", [*LESSONS, CHECKOUT / "notebooks/reproduction.ipynb"], ids=str)
def test_it_imports_only_public_names(path):
    source = "\n".join(sources(path))
    names = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module="bowlab"):
                names |= {alias.name for alias in node.names}
            case ast.Attribute(value=ast.Name(id="bowlab")):
                names.add(node.attr)
    assert names and names <= set(bowlab.__all__)
    assert not re.search(r"(from|import) bowlab\.|\._[a-z]", source)


@each_lesson
def test_no_cell_rebinds_a_name_of_another(path):
    """So running a cell again cannot change what another cell's live view draws."""
    bound = Counter(name for cell in sources(path) for name in names_bound_by(cell))
    assert [name for name, cells in bound.items() if cells > 1] == []


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this is not a git checkout")
@each_lesson
def test_committed_outputs_are_one_clean_run_on_the_toy_data(path):
    """`make notebooks` makes them so. Edits that are not staged are the user's own affair."""
    staged = subprocess.check_output(["git", "show", f":notebooks/{path.name}"], cwd=CHECKOUT)
    cells = code_cells(nbformat.reads(staged.decode(), 4))
    outputs = [output for cell in cells for output in cell.outputs]
    data = re.findall(r"^Using .*", "".join(each.get("text", "") for each in outputs), re.MULTILINE)
    assert data and all("toy " in line for line in data)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert [each.text for each in outputs if each.get("name") == "stderr"] == []
    assert not any('role="alert"' in each.get("data", {}).get("text/html", "") for each in outputs)
    assert b"application/vnd.jupyter.widget" not in staged
    assert len(staged) < 1_000_000
