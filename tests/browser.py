"""Drives headless Chromium through its DevTools protocol, over a pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --remote-debugging-pipe"
)
PATIENCE_SECONDS = 120
CONTROL = 2
# Once the page has been put together, or has given up.
OPENED = """new Promise(function wait(resolve) {
    const waiting = document.getElementById("waiting");
    if (waiting && !waiting.textContent) setTimeout(wait, 5, resolve); else resolve();
})"""
PAINTED = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


class Browser:
    """One tab. `errors` and `requests` are those of the page that was opened last."""

    def __init__(self, folder):
        flags = [*FLAGS.split(), f"--user-data-dir={folder}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        # It takes commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", str(CHROMIUM), *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.commands, self.answers = self.process.stdin, self.process.stdout
        self.unread, self.last_id, self.events, self.session = b"", 0, [], {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def close(self):
        self.session = {}
        self.send("Browser.close")
        self.process.communicate(timeout=PATIENCE_SECONDS)

    def send(self, method, **params):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params, **self.session}
        assert self.commands
        self.commands.write(json.dumps(message).encode() + b"\0")

    def receive(self):
        assert self.answers
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], PATIENCE_SECONDS)[0], "Chromium hangs"
            more = self.answers.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.send(method, **params)
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    @property
    def errors(self):
        return self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        urls = (each["request"]["url"] for each in self.seen("Network.requestWillBeSent"))
        return [url for url in urls if url != "data:,"]

    def evaluate(self, script):
        result = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def open(self, path, width=1280, height=900, scheme="light"):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.events = []
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.evaluate(OPENED)
        self.evaluate(PAINTED)

    def each(self, selector, script):
        """What `script` gives for each `node` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => {script})"
        )

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def text(self, selector):
        return " ".join(self.texts(selector))

    def box(self, selector):
        """Scrolls the first match into view, and returns where it then is."""
        node = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{node}.scrollIntoView({{block: 'center'}}); {PAINTED}")
        return self.evaluate(f"{node}.getBoundingClientRect().toJSON()")

    def mouse(self, action, x, y, **details):
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **details)
        self.evaluate(PAINTED)

    def drag(self, start, end, clicks=1):
        self.mouse("Pressed", *start, button="left", clickCount=clicks)
        if end != start:
            self.mouse("Moved", *end, button="left")
        self.mouse("Released", *end, button="left", clickCount=clicks)

    def click(self, selector):
        box = self.box(selector)
        point = box["x"] + min(box["width"] / 2, 50), box["y"] + box["height"] / 2
        self.drag(point, point)

    def type(self, text):
        for key in text:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
