"""Time the search page, from pressing Enter until the results are drawn, in Chromium on the same machine."""

import argparse
import shutil
from statistics import median

from playwright.sync_api import sync_playwright

from support.browsing import serving, wait_for_encoding

SUBJECTS = ("a man", "a woman", "two children", "a cartoon character")
ACTIONS = ("cooks in a kitchen", "sings on a stage", "drives a car", "plays football", "talks to the camera")
# Seconds from Enter until the frame after the list has changed, and until every curve is there too.
TIMER = """() => {
    const frame = () => new Promise(requestAnimationFrame);
    window.timed = (async () => {
        const { timeStamp } = await new Promise((go) => (onkeydown = go));
        await new Promise((go) => new MutationObserver(go).observe(find("ol"), { childList: true }));
        await frame();
        const listed = performance.now();
        while (find(".curve:not([style])")) await frame();
        return [listed, performance.now()].map((time) => (time - timeStamp) / 1000);
    })();
}"""


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `momentgraph serve`.")
    parser.add_argument("folder")
    given, options = parser.parse_known_args()
    with serving(given.folder, *options) as (address, _), sync_playwright() as playwright:
        videos, times = wait_for_encoding(address)["done"], []
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        for sentence in (f"{subject} {action}" for subject in SUBJECTS for action in ACTIONS):
            page.get_by_label("Sentence").fill(sentence)
            page.evaluate(TIMER)
            page.keyboard.press("Enter")
            times.append(page.evaluate("timed"))
            assert page.locator(".moment").count()
            page.wait_for_timeout(1000)  # as someone who looks at the thumbnails
    print(f"{len(times)} sentences, {videos} videos")
    for name, seconds in zip(("list", "list and curves"), zip(*times, strict=True), strict=True):
        print(f"{name}: median {median(seconds):.2f} s, worst {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
