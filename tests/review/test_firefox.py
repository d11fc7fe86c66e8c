"""The main path through the review page, in Firefox. Playwright can't drive a stock one; WebDriver BiDi can."""

import json
import re
import shutil
import subprocess
from itertools import count

import pytest
from websockets.sync.client import connect

import ce_core
from tests.review.support import read
from tests.support.placed import PAGE, TEXT, boxed_reading

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
ENTER, CONTROL = "\ue007", "\ue009"
# All of its own traffic goes to a closed port on loopback.
OFFLINE = {"network.proxy.type": 1, "network.dns.disabled": True, "network.proxy.failover_direct": False}
for scheme in ("http", "ssl"):
    OFFLINE |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": 9}


class Tab:
    def __init__(self, socket):
        self.socket, self.ids = socket, count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        reply = json.loads(self.socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, path):
        self.send("browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete")

    def chord(self, *keys):
        actions = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp") for key in keys]
        self.send(
            "input.performActions", context=self.context, actions=[{"type": "key", "id": "keys", "actions": actions}]
        )

    def comes_to_show(self, selector, text):
        shows = f"document.querySelector({json.dumps(selector)})?.textContent === {json.dumps(text)}"
        poll = f"for (let n = 0; n < 400 && !({shows}); n++) await new Promise((on) => setTimeout(on, 50));"
        script = {"expression": f"(async () => {{ {poll} return {shows}; }})()", "awaitPromise": True}
        return self.send("script.evaluate", target={"context": self.context}, **script)["result"]["value"]


@pytest.fixture
def tab(tmp_path):
    if not FIREFOX:
        pytest.skip("needs Firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in OFFLINE.items())
    )
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(filter(None, (re.search(r"ws://\S+", line) for line in process.stderr)))[0]
            with connect(f"{address}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


def test_picking_typing_undoing_and_reloading(tab, tmp_path):
    PAGE.save(scan := tmp_path / "scan.png")
    misread = TEXT.replace("timber", "11mber").replace("clerk", "cleak")
    ce_core.write_report(read(scan, misread, boxed_reading()), report := tmp_path / "report.html")
    tab.open(report)
    assert tab.comes_to_show("#left", "2 doubts left")
    for key in "n2":
        tab.chord(key)
    assert tab.comes_to_show("#mark:not([hidden])", "") and tab.comes_to_show(".word.current", "cleak")
    for key in ["s", "a", "i", "l", "o", "r", ENTER]:
        tab.chord(key)
    assert tab.comes_to_show("#text", TEXT.replace("clerk", "sailor"))
    tab.chord(CONTROL, "z")
    assert tab.comes_to_show("#left", "1 doubt left")
    tab.open(report)
    assert tab.comes_to_show("#text", TEXT.replace("clerk", "cleak"))
