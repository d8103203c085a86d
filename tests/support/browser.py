"""Drives the viewer's page as a user does, and reads what it shows."""

from urllib.parse import parse_qsl, urlencode, urlsplit

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-smooth-scrolling",
]

# A frame passes first, because the browser reports scrolling and resizing only then.
_UNTIL_IDLE = """() => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("the page stays busy")), 30000);
    const look = () => document.body.getAttribute("aria-busy") === "true" ? setTimeout(look, 25) : resolve();
    requestAnimationFrame(() => setTimeout(look));
})"""
_PIXELS = """(canvas, area) => [...document.querySelector(canvas).getContext("2d").getImageData(...area).data]"""


class Viewer:
    """A tab with the page. Each action returns when the page has nothing left to load or draw."""

    def __init__(self, page):
        self.page = page
        self.whole = None

    def open(self, address, whole=None, **fields):
        """`whole` is the trace's start and end, which the address leaves out.

        Loading is most of a test's cost, so a page that is open already stays, and follows the new fragment.
        """
        self.whole = whole
        self.move((0, 0))
        self.press("Escape")
        self.go(f"{address}#{urlencode(fields)}")
        return self.settle()

    def evaluate(self, function, *arguments):
        return self.page.evaluate(f"(list) => ({function})(...list)", list(arguments))

    def go(self, address):
        self.page.goto(address)

    def back(self):
        self.page.go_back()
        return self.settle()

    def move(self, point):
        self.page.mouse.move(*point)

    def settle(self):
        self.evaluate(_UNTIL_IDLE)
        return self

    @property
    def fields(self):
        """The view, as the address has it."""
        return dict(parse_qsl(urlsplit(self.evaluate("() => location.href")).fragment, keep_blank_values=True))

    @property
    def window(self):
        fields = self.fields
        return int(fields.get("from", self.whole[0])), int(fields.get("until", self.whole[1]))

    def texts(self, selector):
        """The visible elements' texts, with single spaces."""
        return [" ".join(text.split()) for text in self.page.locator(f"{selector} >> visible=true").all_inner_texts()]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def box(self, selector):
        if " >> " not in selector:
            return self.evaluate("(css) => document.querySelector(css).getBoundingClientRect().toJSON()", selector)
        return self.page.locator(selector).evaluate_all("([node]) => node.getBoundingClientRect().toJSON()")

    def point(self, row, time, depth=None, label=None):
        """Where a time lies on a row, or on the lane for a depth if the row is expanded."""
        (start, end), plot, band = self.window, self.box("#plot"), self.box(label or f"#calls-{row}")
        down = band["height"] / 2 if depth is None else 18 * depth - 7
        return plot["x"] + plot["width"] * (time - start) / (end - start), band["y"] + down

    def along(self, selector, share):
        box = self.box(selector)
        return box["x"] + box["width"] * share, box["y"] + box["height"] / 2

    def pixels(self, point, reach=0, canvas="#plot"):
        """The red, green, blue and alpha of the pixels round a point."""
        box, side = self.box(canvas), 2 * reach + 1
        area = [int(point[0] - box["x"]) - reach, int(point[1] - box["y"]) - reach, side, side]
        data = self.evaluate(_PIXELS, canvas, area)
        return [tuple(data[at : at + 4]) for at in range(0, len(data), 4)]

    def click(self, target, count=1):
        """Clicks a point, or the first element that a selector finds."""
        if isinstance(target, str):
            self.page.locator(target).first.click(click_count=count)
        else:
            self.page.mouse.click(*target, click_count=count)
        return self.settle()

    def hover(self, point):
        """Gives the tooltip's text."""
        self.move(point)
        return self.settle().text("#tooltip")

    def wheel(self, point, down, right=0):
        self.page.mouse.move(*point)
        self.page.mouse.wheel(right, down)
        return self.settle()

    def drag(self, start, end, shift=False):
        if shift:
            self.page.keyboard.down("Shift")
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()
        if shift:
            self.page.keyboard.up("Shift")
        return self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.settle()

    def search(self, text):
        self.page.fill("#search", text)
        return self.settle()
