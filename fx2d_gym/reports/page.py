"""A report's page: one file, with no script and nothing to fetch."""

from html import escape
from typing import Any

import jinja2


def render_page(package: str, /, plain: bool = False, **values: Any) -> str:
    """Fill in the package's report.html, which extends page.html. Users' text is escaped.

    A `plain` one is only the body, and needs no styles.
    """
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(name, ".") for name in (package, "fx2d_gym.reports")])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("report.html").render(values, plain=plain)


def for_notebook(page: str, plain: str) -> str:
    """The page in a frame, which keeps its styles to itself, and its plain form, which shows only without the frame.

    Jupyter strips frames and styles from a notebook that someone else saved.
    """
    frame = f'<iframe sandbox srcdoc="{escape(page)}" style="width:100%;height:720px;border:0"></iframe>'
    hide = "<style>iframe + .fx2d-plain { display: none; }</style>"
    return f'<div>{hide}{frame}<div class="fx2d-plain tex2jax_ignore mathjax_ignore">{plain}</div></div>'
