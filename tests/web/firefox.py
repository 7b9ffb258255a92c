"""An ordinary Firefox, driven through WebDriver BiDi. Playwright drives only builds of its own."""

import contextlib
import itertools
import json
import subprocess
import time

from web.serving import PATIENCE
from websockets.sync.client import connect

ENTER, ESCAPE, RIGHT = "\ue007", "\ue00c", "\ue014"


@contextlib.contextmanager
def firefox(program, folder):
    """Yields its one tab. Downloads go to `folder`."""
    profile = folder / "profile"
    profile.mkdir()
    preferences = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


def eventually(probe):
    """The first true value of `probe()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Tab:
    def __init__(self, socket):
        self.errors = []
        self._socket, self._ids = socket, itertools.count()
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._context = self._ask("browsingContext.getTree")["contexts"][0]["context"]

    def go(self, url):
        self._ask("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def value(self, expression):
        return json.loads(self._evaluate(f"JSON.stringify(({expression}) ?? null)")["value"])

    def shows(self, selector, text=""):
        eventually(
            lambda: self.value(
                f"{_found(selector)}?.checkVisibility() && {_found(selector)}.innerText.includes({text!r})"
            )
        )

    def place(self, selector, across=0.5, down=0.5):
        box = self.value(f"{_found(selector)}.getBoundingClientRect()")
        return round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])

    def pick(self, selector, *paths):
        element = self._evaluate(_found(selector))
        self._ask("input.setFiles", context=self._context, element=element, files=[str(path) for path in paths])

    def hover(self, point):
        self._act("pointer", [_move(point)])

    def drag(self, start, *rest):
        """With one point, a click."""
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._act("pointer", [_move(start), down, *map(_move, rest), up])

    def click(self, selector):
        self.drag(self.place(selector))

    def press(self, *keys):
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        self._ask(
            "input.performActions", context=self._context, actions=[{"type": device, "id": device, "actions": actions}]
        )

    def _evaluate(self, expression):
        target = {"context": self._context}
        return self._ask("script.evaluate", expression=expression, target=target, awaitPromise=True)["result"]

    def _ask(self, method, **parameters):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


def _found(selector):
    return f"document.querySelector({selector!r})"


def _move(point):
    return {"type": "pointerMove", "x": point[0], "y": point[1]}
