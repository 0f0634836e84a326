"""MkDocs hooks. The pages are written for a code host, and these fit them to the site."""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
BORROWED = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
"""Pages of the site whose text is a file at the top of the repository."""
RELATIVE_LINK = re.compile(r"\[(?P<label>[^][]*)\]\((?!\w+:|#)(?P<path>[^)#\s]+)(?P<anchor>#[^)]*)?\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for page, source in BORROWED.items():
        files.append(File.generated(config, page, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Point each link at its page of the site. The site holds no source files, so a link to one becomes its path."""
    here = page.file.src_uri
    folder = posixpath.dirname(BORROWED.get(here, f"docs/{here}"))
    on_site = {source: f"docs/{page}" for page, source in BORROWED.items()}

    def relink(link: re.Match[str]) -> str:
        label, target = link["label"], posixpath.normpath(posixpath.join(folder, link["path"]))
        target = on_site.get(target, target)
        if target.startswith("docs/"):
            return f"[{label}]({posixpath.relpath(target, posixpath.dirname(f'docs/{here}'))}{link['anchor'] or ''})"
        return f"`{target}`" if label.strip("`/") in target else f"{label} (`{target}`)"

    return RELATIVE_LINK.sub(relink, markdown)
