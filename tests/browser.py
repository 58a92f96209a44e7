"""Real JupyterLab, Notebook 7 and Voilà in Chromium, for browser tests and benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
expect.set_options(timeout=30_000)


class Lab:
    """A server and a page. `problems` gathers console errors and requests to other hosts."""

    def __init__(self, folder, address, token, browser):
        self.folder, self.address, self.token, self.browser = folder, address, token, browser
        self.page, self.problems = None, []

    def open(self, *cells, notebook=None, run=True, app="lab/tree"):
        """Open a new notebook of these cells, or a copy of one, and run it all.

        `app` is "notebooks" for Notebook 7, and "voila/render" for Voilà.
        """
        name = f"{uuid.uuid4().hex}.ipynb"
        notebook = notebook or nbformat.v4.new_notebook(
            cells=[*map(nbformat.v4.new_code_cell, cells)]
        )
        notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / name)
        self.close()
        self.page = page = self.browser.new_page(viewport={"width": 1366, "height": 900})
        page.route(lambda url: not url.startswith((self.address, "blob:", "data:")), self._refuse)
        page.on("console", lambda line: line.type == "error" and self.problems.append(line.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.goto(f"{self.address}/{app}/{name}?token={self.token}&reset")
        if app == "voila/render":
            return page
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " == 'idle'",
            timeout=90_000,
        )
        page.evaluate("jupyterapp.shell.collapseLeft()")
        if run:
            self.command("notebook:run-all-cells")
        return page

    def command(self, name, **arguments):
        self.page.evaluate(
            f"jupyterapp.commands.execute('{name}', {json.dumps(arguments)}).then(() => 0)"
        )

    def python(self, expression):
        """The value of an expression in the notebook's kernel, through JSON."""
        reply = self.page.evaluate(
            """code => jupyterapp.shell.currentWidget.sessionContext.session.kernel
                .requestExecute({code: "", user_expressions: {value: code}}).done
                .then(reply => reply.content.user_expressions.value)""",
            f"__import__('IPython').display.Pretty(__import__('json').dumps({expression}))",
        )
        assert reply["status"] == "ok", reply
        return json.loads(reply["data"]["text/plain"])

    def close(self):
        if self.page:
            api, token = self.page.request, {"token": self.token}
            for kernel in api.get(f"{self.address}/api/kernels", params=token).json():
                api.delete(f"{self.address}/api/kernels/{kernel['id']}", params=token)
            self.page.close()
        self.page, self.problems = None, []

    def _refuse(self, route):
        self.problems.append(f"asked for {route.request.url}")
        route.abort()


@contextmanager
def saved_page(file, **options):
    """A page opened from disk with the network off. It must log no error and ask for nothing."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        page, problems = browser.new_page(offline=True, **options), []
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda asked: asked.url.startswith("http") and problems.append(asked))
        page.goto(file.as_uri())
        page.locator(".ready").wait_for()
        yield page
        assert not problems, problems


class Server(NamedTuple):
    folder: Path
    address: str
    token: str

    @contextmanager
    def lab(self):
        """A browser on this server. Playwright allows one at a time, so it is not shared."""
        with sync_playwright() as playwright:
            lab = Lab(*self, playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET))
            try:
                yield lab
            finally:
                lab.close()


@pytest.fixture(scope="session")
def jupyter(tmp_path_factory):
    """One server for all the tests. Use it as `with jupyter.lab() as lab`."""
    if not CHROMIUM:
        pytest.skip("there is no Chromium or Chrome on PATH")
    with serving(tmp_path_factory.mktemp("lab")) as server:
        yield server


@contextmanager
def jupyterlab(folder):
    """A server of its own, and a browser on it."""
    with serving(folder) as server, server.lab() as lab:
        yield lab


@contextmanager
def serving(folder):
    """Serve `folder` on the loopback address, with settings of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], uuid.uuid4().hex
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    homes += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    (settings := folder / ".home/@jupyterlab/apputils-extension").mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    options = [
        f"--port={port}",
        "--ip=127.0.0.1",
        "--no-browser",
        "--allow-root",
        "--expose-app-in-browser",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = os.environ | {home: str(folder / ".home") for home in homes}
    with (folder / ".log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=folder,
            env=environment | {"JUPYTER_TOKEN": token},
            stderr=log,
        )
        try:
            while "is running at" not in (folder / ".log").read_text():
                assert server.poll() is None, (folder / ".log").read_text()
                time.sleep(0.2)
            yield Server(folder, f"http://127.0.0.1:{port}", token)
        finally:
            server.terminate()
            server.wait()
