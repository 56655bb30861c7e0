"""Running `momentgraph serve`, watching a page's player, and driving Firefox."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

# Call it before a click. The promise gives what the page's first player showed once it has come to rest:
# its time at the start and at the end, and the colour of its first and its last picture.
WATCH = """(video, withColours = true) => {
    const colour = () => {
        if (!withColours) return null;  // a page that is a file may not read another file's pixels
        const context = new OffscreenCanvas(1, 1).getContext("2d");
        context.drawImage(video, 0, 0, 1, 1);
        return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    };
    const sleep = () => new Promise((go) => setTimeout(go, 200));
    window.watched = (async () => {
        await new Promise((go) => (video.onplaying = go));
        do await sleep(); while (!video.played.length);
        const [start, first] = [video.played.start(0), colour()];
        do await sleep(); while (!video.paused || video.seeking || !video.readyState);
        await sleep();
        return { start, first, end: video.currentTime, last: colour() };
    })();
}"""


def watch(page, video, action, *, with_colours=True):
    """Do something that plays a span, and return what `WATCH` saw."""
    video.evaluate(WATCH, with_colours)
    action()
    return page.evaluate("Promise.race([watched, new Promise(go => setTimeout(go, 60000))])")


@contextmanager
def serving(*arguments):
    """Run the command on a free port. Yields the search page's address, and all that the command printed."""
    command = [Path(sys.executable).with_name("momentgraph"), "serve", "--port", "0", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                line = server.stdout.readline()
                assert line, "the server did not start"
                printed += line
            yield re.search(r"http://\S+", printed)[0], printed
        finally:
            server.terminate()
        assert server.wait() == 0


def wait_for_encoding(address):
    while (progress := json.load(urlopen(address.replace("/?", "/progress?"))))["is_encoding"]:
        time.sleep(0.2)
    return progress


@contextmanager
def firefox(program, profile):
    """Yield a function that sends a WebDriver command. Playwright drives only its own build of Firefox."""
    preferences = {"marionette.port": 0, "media.autoplay.default": 0}
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {v});\n' for k, v in preferences.items()))
    command, port = (
        [program, "--headless", "--marionette", "--profile", profile],
        profile / "MarionetteActivePort",
    )
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox did not start"
                time.sleep(0.2)
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
                yield _marionette(connection)
        finally:
            process.terminate()


def _marionette(connection):
    """Each message is JSON, after its length and a colon."""
    stream = connection.makefile("rb")

    def receive():
        return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1), b":")))))

    def send(name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        connection.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = receive()
        assert error is None, error
        return result.get("value") if isinstance(result, dict) else result

    receive()
    send("NewSession", timeouts={"implicit": 60_000, "script": 60_000})
    return send
