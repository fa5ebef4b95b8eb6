"""Sphinx's settings for the manual."""

import congruo

project = "congruo"
release = congruo.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3

default_role = "py:obj"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]  # the usual style drops the underscore of `embedding_`
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"congruo {release}"
html_show_copyright = False


def hide_private_constructor(app, what, name, obj, options, signature, annotation):
    return ("", None) if what == "class" and " _" in (signature or "") else None


def setup(app):
    app.connect("autodoc-process-signature", hide_private_constructor)
