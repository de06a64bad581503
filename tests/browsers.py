"""Reports in Chromium and Firefox, through WebDriver. Neither browser may look up a host."""

import os
import re

from support import needed
from webdriver import Session

DESKTOP, TABLET, PHONE = (1180, 800), (720, 900), (360, 740)
_CHROMIUM_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
}
# It runs before the page's own script, and keeps whatever goes wrong.
_WATCH = """() => {
    window.trouble = [];
    addEventListener('error', event => trouble.push(event.message || 'a resource failed'), true);
    addEventListener('unhandledrejection', event => trouble.push(String(event.reason)));
    addEventListener('securitypolicyviolation', event => trouble.push(event.violatedDirective));
}"""


def _chromium():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    options = {"binary": needed("chromium"), "args": [*_CHROMIUM_FLAGS, *["--no-sandbox"] * is_root]}
    return [needed("chromedriver"), "--port=0"], {"goog:chromeOptions": options}


def _firefox():
    options = {"binary": needed("firefox"), "args": ["--headless"], "prefs": _FIREFOX_PREFERENCES}
    return [needed("geckodriver"), "--port=0", "--websocket-port=0"], {"moz:firefoxOptions": options}


class Browser:
    """One tab, which shows one report at a time."""

    def __init__(self, name, log):
        self.session = Session(*{"chromium": _chromium, "firefox": _firefox}[name](), log)
        self.session.bidi_command("script.addPreloadScript", functionDeclaration=_WATCH)

    def visit(self, address):
        self.session.command("/url", {"url": address})

    def open(self, file, size=DESKTOP, fragment=""):
        self.visit("about:blank")
        tab, viewport = self.session.command("/window"), dict(zip(("width", "height"), size, strict=True))
        self.session.bidi_command("browsingContext.setViewport", context=tab, viewport=viewport)
        self.visit(file.as_uri() + fragment)
        assert self.trouble() == []
        return self

    def trouble(self):
        """Errors, breaches of the page's policy, and anything that it fetched."""
        return self.evaluate("[...trouble, ...performance.getEntriesByType('resource').map(each => each.name)]")

    def evaluate(self, expression, *arguments):
        return self.session.command("/execute/sync", {"script": f"return {expression}", "args": arguments})

    def unfold(self):
        self.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        return self

    def all(self, selector, within=None):
        return self.each(selector, "e", within)

    def one(self, selector, within=None):
        return self.all(selector, within)[0]

    def each(self, selector, expression, within=None):
        """The expression's value for each element `e`."""
        found = "[...(arguments[1] || document).querySelectorAll(arguments[0])]"
        return self.evaluate(f"{found}.map(e => {expression})", selector, within)

    def texts(self, selector, within=None):
        """Of the elements that are shown, with single spaces."""
        found = self.each(selector, "e.checkVisibility() ? e.innerText ?? e.textContent : null", within)
        return [" ".join(text.split()) for text in found if text is not None]

    def press(self, *keys):
        strokes = [{"type": kind, "value": key} for key in "".join(keys) for kind in ("keyDown", "keyUp")]
        self.session.command("/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})

    def plot(self, *words):
        """The first whose caption has all these."""
        captions = self.each("figure", "e.querySelector('figcaption').textContent")
        return self.all("figure")[next(k for k, text in enumerate(captions) if all(word in text for word in words))]

    def legend(self, plot):
        return self.texts(".legend li", plot)

    def corners(self, plot, selector):
        """Of the first such path, in the units of the axes, which are read off their labels."""
        tick = "[+e.getAttribute('x'), +e.getAttribute('y'), e.parentNode.parentNode.parentNode.textContent.trim()]"
        ticks, scales = self.each("g > g > use", tick, plot), []
        for k in range(2):
            along = [t for t in ticks if re.fullmatch(r"[\d.]+" + "%" * k, t[2])]
            marks = [(t[k], float(t[2].rstrip("%"))) for t in along if k == 0 or t[0] == min(along)[0]]
            scales.append((marks[0], marks[1]))
        # Matplotlib draws some shapes through <use>, from a path that it has moved.
        path = "(e.href ? document.querySelector(e.href.baseVal) : e).getAttribute('d')"
        shape = f"[{path}, +e.getAttribute('x'), +e.getAttribute('y')]"
        outline, dx, dy = self.each(f":scope > svg :is(g > path, use){selector}", shape, plot)[0]
        points = [(float(x) + dx, float(y) + dy) for x, y in re.findall(r"(-?[\d.]+) (-?[\d.]+)", outline)]
        return [
            tuple(
                round(v + (at - a) * (w - v) / (b - a), 2) for at, ((a, v), (b, w)) in zip(point, scales, strict=True)
            )
            for point in points
        ]

    def line(self, plot, colour):
        return self.corners(plot, f"[style*='fill: none'][style*='stroke: var(--{colour})']")
