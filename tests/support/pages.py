"""Reports as a browser lays them out."""

from shutil import which

import pytest

needs_chromium = pytest.mark.skipif(not which("chromium"), reason="needs Chromium")

OVERFLOWING = """[...document.querySelectorAll("main *")].filter(each =>
    each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1).length"""
BROKEN_NUMBERS = """() => {
    const [walker, range, broken] = [document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), new Range(), []];
    for (let node; (node = walker.nextNode()); )
        for (const number of node.data.matchAll(/(?<=^|\\s)-?\\d[\\d.,]*(e-?\\d+)?/g)) {
            range.setStart(node, number.index);
            range.setEnd(node, number.index + number[0].length);
            if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(number[0]);
        }
    return broken;
}"""


def check_layout(path):
    """Nothing is cut off and no number is broken, from a phone to a desktop."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=which("chromium")).new_page()
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for width in (390, 800, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert (page.evaluate(OVERFLOWING), page.evaluate(BROKEN_NUMBERS)) == (0, []), width
