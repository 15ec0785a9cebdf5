"""The user's part, for the commands that wait for one."""

import json
import re
import shutil
import subprocess
import time
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from measuring import Failed

VERDICTS = 40


def pipe_in(recording: Path, process: "subprocess.Popen[bytes]", _: Path) -> None:
    """As fast as it is taken."""
    assert process.stdin
    with recording.open("rb") as file:
        shutil.copyfileobj(file, process.stdin, 1 << 20)


class Reviewer:
    """Asks the server for what the page does, without its pauses or its prefetching."""

    waits = ""

    def __call__(self, process: "subprocess.Popen[bytes]", log: Path) -> None:
        clock_s = [time.perf_counter()]
        while not (url := re.search(r"http://(127\.0\.0\.1:\d+)(/\S+/)", log.read_text())):
            if process.poll() is not None:
                return
            time.sleep(0.005)

        def ask(name: str, content: object = None) -> bytes:
            server = HTTPConnection(url[1])
            body = None if content is None else json.dumps(content)
            server.request("POST" if body else "GET", url[2] + name, body)
            if (answer := server.getresponse()).status != 200:
                raise Failed(f"The review server answered {name} with {answer.read()!r}.")
            return answer.read()

        action, content = "state", {}
        for number in range(VERDICTS + 1):
            [item, *_] = json.loads(ask(action, content))["items"]
            place = {"id": item["id"], "from": item["span_s"][0], "to": item["span_s"][1]}
            ask(f"view?{urlencode(place)}")
            clock_s.append(time.perf_counter())
            action, content = ("confirmed", "rejected")[number % 2], {"id": item["id"]}
        ask("finish", {})
        next_s = median(b - a for a, b in pairwise(clock_s[1:]))
        self.waits = (
            f"first spectrogram after {clock_s[1] - clock_s[0]:.2f} s,"
            f" and each next one {1000 * next_s:.0f} ms after a verdict"
        )
