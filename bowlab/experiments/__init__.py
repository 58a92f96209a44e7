"""The papers' experiments: data in, tables out, nothing drawn."""
