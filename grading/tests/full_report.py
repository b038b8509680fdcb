"""The class report in headless Chromium. Part of `make test-full`."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from checkout import HERE
from kit_support import SAMPLES
from weftgrade.course.stages import Stage
from weftgrade.kit import page, records
from weftgrade.kit.lms.roster import Student

MARKUP = '"></pre><img src=x onerror="document.title=1"><script>document.title=2</script>&amp;'
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe""".split()


class Browser:
    """Speaks the DevTools protocol, which Chromium offers on descriptors 3 and 4."""

    def __init__(self, profile):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        assert program, "Chromium is not installed. Run `make setup test-full`."
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method, **parameters):
        request = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (reply := self.receive()):
            continue
        return reply["result"]

    def receive(self):
        message = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "Chromium has gone."
            message += byte
        return json.loads(message)

    def open(self, path, width):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Page.navigate", url=path.as_uri())
        while not self.value("location.protocol == 'file:' && document.readyState == 'complete'"):
            continue

    def value(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"][
            "value"
        ]

    def each(self, selector, script="e.innerText"):
        return self.value(f"[...document.querySelectorAll('{selector}')].map(e => {script})")

    def click(self, selector):
        box = self.each(selector, "(e.scrollIntoView(), e.getBoundingClientRect().toJSON())")[0]
        place = {"x": box["x"] + 5, "y": box["y"] + 5, "button": "left", "clickCount": 1}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, **place)

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.communicate()


class ReportTest(unittest.TestCase):
    def test_the_page_shows_the_class_and_keeps_text_as_text(self):
        (lab,) = records.load_results(SAMPLES / "class-1", [Stage("lab1-box")])
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(HERE / "course")
        failure = records.Failure("adds", MARKUP, MARKUP, True, "")
        entry = records.Entry(MARKUP, 90, MARKUP, [MARKUP], MARKUP, MARKUP, [failure], MARKUP)
        entry.answers = f"**bold** ![a](b) [c](javascript:d)\n\n{MARKUP}\n{'long' * 200}"
        lab.rows.append(records.Row(Student(MARKUP, MARKUP), [entry]))
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.addCleanup(scratch.cleanup)
        path = Path(scratch.name, "report.html")
        path.write_text(page.render([lab], {}), encoding="utf-8")
        browser = Browser(Path(scratch.name, "profile"))
        self.addCleanup(browser.close)
        browser.open(path, width=1200)

        self.assertEqual(browser.value("document.title"), "Weft class report")
        self.assertEqual(browser.each("img, script, link, [src]"), [])
        self.assertEqual(browser.each(".figures b")[:3], ["3 of 4", "100", "100.0"])
        self.assertEqual(browser.each(".bar", "e.offsetHeight"), [0] * 8 + [150] * 3)
        self.assertEqual(browser.each(".failed code"), ["adds", "adds_a_secret_number"])
        self.assertEqual(browser.each(".memory td:first-child"), [MARKUP])
        self.assertEqual(browser.each(".score"), ["110", "100", "–", "90"])
        self.assertEqual(browser.each(".lines")[0], "100%")
        self.assertEqual(browser.each(".warn"), ["same as reference", "missing"])

        last = ".student:last-child"
        self.assertEqual(browser.each(f"{last} .inside", "e.checkVisibility()"), [False])
        browser.click(f"{last} > summary")
        self.assertEqual(browser.each(f"{last} .inside", "e.checkVisibility()"), [True])

        browser.click(".question > summary")
        self.assertIn("something to leak", browser.each(".model")[0])
        self.assertEqual(browser.each(".answer strong"), ["bold"])
        self.assertIn("![a](b) [c](javascript:d)", browser.each(".answer")[-1])
        self.assertIn("<script>document.title=2</script>", browser.each(".answer")[-1])
        model, first = browser.each(".model, .answer", "e.getBoundingClientRect().toJSON()")[:2]
        self.assertLessEqual(model["right"], first["left"])

        browser.call(
            "Emulation.setDeviceMetricsOverride",
            width=380,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.assertEqual(browser.each("html", "e.scrollWidth <= e.clientWidth"), [True])
