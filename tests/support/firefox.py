"""Drives the viewer's page in the distribution's Firefox, through Mozilla's Marionette.

Playwright supports only a Firefox of its own making, so this gives browser.Viewer the few calls that it needs.
"""

from marionette_driver.keys import Keys

from .browser import Viewer

# Playwright's selectors, as far as the tests use them: CSS, and then perhaps " >> text=" and a part of a text.
_FIND = """const [css, text] = arguments[0].split(" >> text=");
let nodes = [...document.querySelectorAll(css)];
if (text) nodes = nodes.flatMap((node) => [node, ...node.querySelectorAll("*")])
    .filter((node) => !node.children.length && node.textContent.includes(text));
nodes = nodes.filter((node) => node.checkVisibility());
"""
_KEYS = {"Escape": Keys.ESCAPE, "Enter": Keys.ENTER, "End": Keys.END, "Home": Keys.HOME}


class FirefoxViewer(Viewer):
    """Its `page` is a Marionette session."""

    def evaluate(self, function, *arguments):
        script = f"return ({function})(...arguments)"
        return self.page.execute_script(script, list(arguments), sandbox=None)

    def with_nodes(self, selector, script):
        return self.page.execute_script(_FIND + script, [selector], sandbox=None)

    def go(self, address):
        # Marionette takes an address that differs only in its port and its fragment for the same page.
        self.page.navigate("about:blank")
        self.page.navigate(address)

    def back(self):
        self.page.go_back()
        return self.settle()

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.with_nodes(selector, "return nodes.map((n) => n.innerText)")]

    def mouse(self):
        return self.page.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})

    def move(self, point):
        self.mouse().pointer_move(*map(round, point)).perform()

    def click(self, target, count=1):
        if isinstance(target, str):
            script = "nodes[0].scrollIntoView({block: 'nearest'}); return nodes[0].getBoundingClientRect().toJSON()"
            box = self.with_nodes(target, script)
            target = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        actions = self.mouse().pointer_move(*map(round, target))
        for _ in range(count):
            actions.pointer_down().pointer_up()
        actions.perform()
        return self.settle()

    def wheel(self, point, down, right=0):
        self.page.actions.sequence("wheel", "wheel").scroll(*map(round, point), round(right), round(down)).perform()
        return self.settle()

    def drag(self, start, end, shift=False):
        assert not shift, "only Chromium's driver holds keys down"
        actions = self.mouse().pointer_move(*map(round, start)).pointer_down()
        actions.pointer_move(*map(round, end)).pointer_up().perform()
        return self.settle()

    def press(self, *keys):
        self.page.actions.sequence("key", "keyboard").send_keys("".join(_KEYS.get(key, key) for key in keys)).perform()
        return self.settle()

    def search(self, text):
        return self.press("/", *text)
