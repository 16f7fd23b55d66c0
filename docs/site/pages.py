"""Usage: pages.py FOLDER

Fills FOLDER with the site's pages: the manual, the examples, and a page for each public header.
"""

import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LINK = re.compile(r"\[([^][]*)\]\(([^()#: ]+)\)")
C_SECTIONS = ("func", "innerclass public-attrib", "enum typedef define")
# Neither private members nor friends.
CPP_SECTIONS = (
    "briefdescription detaileddescription innernamespace innerclass public-type public-func"
    " public-static-func public-attrib public-static-attrib enum typedef func var define",
)
LEXERS = {".c": "c", ".cpp": "cpp", ".cu": "cuda", ".f90": "fortran", ".py": "python"}


def contents(pages: list[str], caption: str = "") -> str:
    options = f":caption: {caption}\n:hidden:\n" if caption else ":maxdepth: 1\n"
    return f"\n```{{toctree}}\n{options}\n" + "\n".join(pages) + "\n```\n"


def without_folder_links(page: Path) -> str:
    """The site has no folders. That of the examples becomes a page, and others plain text."""

    def replace(link: re.Match[str]) -> str:
        target = (page.parent / link[2]).resolve()
        if not target.is_dir():
            return link[0]
        return f"[{link[1]}](/examples.md)" if target.is_relative_to(ROOT / "examples") else link[1]

    return LINK.sub(replace, page.read_text())


def manual() -> dict[str, str]:
    sources = [*sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*.md"))]
    pages = {str(each.relative_to(ROOT)): without_folder_links(each) for each in sources}
    front = pages.pop("README.md")
    # In the order of the README's last links to them, which is its table of pages.
    order = sorted(pages, key=lambda name: front.rfind(f"({name})") % len(front))
    reference = ["reference/cpp", "reference/c", "reference/python"]
    front += contents([*order, "examples"], "Manual") + contents(reference, "Reference")
    return {"index.md": front} | {
        name: text.replace("README.md", "index.md") for name, text in pages.items()
    }


def examples() -> dict[str, str]:
    text = "# Examples\n\nThe numbered ones are a tutorial. Each checks its own result.\n"
    for source in sorted(ROOT.glob("examples/**/*")):
        if source.suffix in LEXERS:
            path = source.relative_to(ROOT)
            text += f"\n## `{path.relative_to('examples')}`\n\n```{{literalinclude}} {path}\n"
            text += f":language: {LEXERS[source.suffix]}\n```\n"
    return {"examples.md": text}


def reference() -> dict[str, str]:
    def page(title: str, introduction: str, directive: str) -> str:
        return f"# {title}\n\n{introduction}\n\n```{{eval-rst}}\n.. {directive}\n```\n"

    def header_page(title: str, header: Path, sections: tuple[str, ...] = CPP_SECTIONS) -> str:
        opening = re.search(r"\A(?:#pragma once\n\n)?((?://(?!/).*\n)+)", header.read_text())
        introduction = re.sub(r"(?m)^// ?", "", opening[1]) if opening else ""
        introduction = re.sub(r"docs/[\w-]+\.md", r"[\g<0>](/\g<0>)", introduction)
        directive = f"doxygenfile:: {header.name}"
        parts = [f"{directive}\n   :sections: {each}" for each in sections]
        return page(title, introduction, "\n\n.. ".join(parts))

    folder = ROOT / "include/xferkit"
    headers = [
        each
        for each in sorted([*folder.glob("*.hpp"), *folder.glob("*.cuh")])
        if re.search(r"^namespace xferkit(?!::detail)", each.read_text(), re.MULTILINE)
    ]
    pages = {f"reference/cpp/{each.stem}.md": header_page(each.name, each) for each in headers}
    pages["reference/cpp.md"] = (
        "# C++\n\nEverything is in the namespace `xferkit`. Most programs include"
        " `<xferkit/xferkit.hpp>`, and start from {cpp:class}`xferkit::context` and"
        " {cpp:class}`xferkit::job`.\n" + contents([f"cpp/{each.stem}" for each in headers])
    )
    pages["reference/c.md"] = header_page("C", folder / "xferkit.h", C_SECTIONS)
    pages["reference/python.md"] = page(
        "Python", "[The manual](../docs/python.md) has examples.", "autoapimodule:: xferkit"
    )
    return pages


def main(site: Path) -> None:
    for name, text in (manual() | examples() | reference()).items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    # Pages may link to the project's other files, which the site offers for download.
    for each in [*ROOT.glob("[!.]*"), *ROOT.glob("docs/*")]:
        link = site / each.relative_to(ROOT)
        if each.suffix != ".md" and not link.exists() and not each.name.startswith("build"):
            os.symlink(each, link)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
