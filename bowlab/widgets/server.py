"""A Jupyter Server extension, which saves a view's still in place of the view.

A widget ends with its kernel, so a saved notebook that named one would reopen with an error.
Every server in the environment imports this module, so it imports nothing slow.
"""

from typing import Any

MARK = "bowlab_still"  # In the metadata of an output that has a still.


def keep_stills(notebook: dict) -> None:
    """Take the widget out of each output that has a still. Other outputs are left as they are."""
    for cell in notebook.get("cells", []):
        for output in cell.get("outputs", []):
            if MARK in output.get("metadata", {}):
                output["data"].pop("application/vnd.jupyter.widget-view+json", None)


def _before_saving(model: dict, **context: Any) -> None:
    if model.get("type") == "notebook":
        keep_stills(model.get("content") or {})


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(_before_saving)  # A user's own hook runs too.
