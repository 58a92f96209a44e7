"""Real JupyterLab in Chromium, for the browser tests and the gesture benchmark."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

import nbformat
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

    def open(self, *cells, notebook=None, run=True):
        """Open a new notebook of these cells, or a copy of one, and run it all."""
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
        page.goto(f"{self.address}/lab/tree/{name}?token={self.token}&reset")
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
            self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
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


@contextmanager
def jupyterlab(folder):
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
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = os.environ | {home: str(folder / ".home") for home in homes}
    with (folder / ".log").open("w") as log, sync_playwright() as playwright:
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
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
            yield Lab(folder, f"http://127.0.0.1:{port}", token, browser)
        finally:
            server.terminate()
            server.wait()
