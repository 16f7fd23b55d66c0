"""Sphinx's settings. scripts/docs runs it, on the pages that pages.py has gathered."""

import os
import re
from pathlib import Path
from typing import Any

_work = Path(os.environ["XFERKIT_DOCS_DIR"])
_root = Path(__file__).resolve().parents[2]

project = "xferkit"
release = re.findall(r'STRING "(.*)"', (_root / "include/xferkit/version.hpp").read_text())[0]
extensions = [
    "autoapi.extension",
    "sphinx.ext.autodoc",
    "breathe",
    "myst_parser",
    "sphinx.ext.napoleon",
]
include_patterns = ["*.md", "docs/*.md", "reference/**"]
myst_heading_anchors = 4
# The manual's excerpts are not always whole programs, and each header opens the namespace anew.
suppress_warnings = ["misc.highlighting_failure", "duplicate_declaration.cpp"]
default_role = "code"
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

breathe_projects = {project: str(_work / "doxygen")}
breathe_default_project = project
breathe_default_members = ("members", "undoc-members")
breathe_domain_by_extension = {"h": "c"}
breathe_show_include = False

# It reads the sources, so the package need not be built.
autoapi_dirs = [str(_root / "bindings/python/xferkit")]
autoapi_file_patterns = ["*.pyi", "*.py"]
autoapi_generate_api_docs = False
autodoc_default_options = {"members": True, "undoc-members": True, "imported-members": True}
autodoc_member_order = "bysource"

html_theme = "furo"
html_title = f"xferkit {release}"
html_show_copyright = False
html_copy_source = False


def setup(app: Any) -> None:
    def without_private_modules(*event: Any) -> tuple[str | None, ...]:
        return tuple(text and re.sub(r"xferkit\._\w+\.", "", text) for text in event[-2:])

    app.connect("autodoc-process-signature", without_private_modules)
