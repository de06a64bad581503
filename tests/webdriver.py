"""A small client of the W3C WebDriver protocol, which drives stock builds of Chromium and Firefox.

Selenium would do, but it installs Trio, which Hypothesis then imports in every worker that a test starts.
"""

import itertools
import json
import re
import subprocess
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.client import HTTPConnection

from websocket import create_connection

TAB, ENTER, ESCAPE, CONTROL, COMMAND = "\ue004", "\ue006", "\ue00c", "\ue009", "\ue03d"
_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
_PORT = re.compile(r"(?:Listening on 127\.0\.0\.1:|started successfully on port )(\d+)\D")
_TIMEOUT = 120  # seconds


def eventually(read, is_ready=bool, seconds=20):
    """What `read` gives once it is ready, or when the time is up."""
    deadline = time.monotonic() + seconds
    while not is_ready(found := read()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


@dataclass(frozen=True)
class Element:
    session: "Session"
    id: str

    def click(self):
        self.session.command(f"/element/{self.id}/click", {})

    def type(self, text):
        self.session.command(f"/element/{self.id}/value", {"text": text})

    @property
    def text(self):
        return self.session.command(f"/element/{self.id}/text")


class Session:
    """A driver's process, and the browser that it starts. What the driver prints goes to the file `log`."""

    def __init__(self, driver, capabilities, log):
        with ExitStack() as stack:
            process = stack.enter_context(
                subprocess.Popen(driver, stdout=stack.enter_context(log.open("wb")), stderr=subprocess.STDOUT)
            )
            stack.callback(process.terminate)
            listening = eventually(lambda: _PORT.search(log.read_text(errors="replace")), seconds=_TIMEOUT)
            assert listening, log.read_text(errors="replace")
            self._port, self._path, self._numbers = int(listening[1]), "/session", itertools.count(1)
            started = self.command("", {"capabilities": {"alwaysMatch": {**capabilities, "webSocketUrl": True}}})
            self._path += f"/{started['sessionId']}"
            stack.callback(self.command, "", method="DELETE")
            address = started["capabilities"]["webSocketUrl"]
            self._socket = create_connection(address, _TIMEOUT, suppress_origin=True, http_no_proxy=["*"])
            stack.callback(self._socket.shutdown)
            self.close = stack.pop_all().close

    def command(self, path, body=None, method=None):
        sent = None if body is None else json.dumps(body, default=lambda element: {_ELEMENT: element.id})
        with closing(HTTPConnection("127.0.0.1", self._port, _TIMEOUT)) as connection:
            method = method or ("GET" if body is None else "POST")
            connection.request(method, self._path + path, sent, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = json.load(response, object_hook=lambda d: Element(self, d[_ELEMENT]) if _ELEMENT in d else d)
        assert response.status == 200, answer
        return answer["value"]

    def bidi_command(self, method, **params):
        """Only the bidirectional protocol can make a viewport narrower than a window may be."""
        self._socket.send(json.dumps({"id": next(self._numbers), "method": method, "params": params}))
        answer = json.loads(self._socket.recv())
        assert answer["type"] == "success", answer
        return answer["result"]
