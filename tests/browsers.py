"""A real server, and players who press only the three buttons."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest

UNTIMED = ("welcome", "trigger", "move", "dial", "disappointed", "unlucky", "subtract", "likely")


def chromium(playwright):
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("NEUROVALUE_NO_SKIPS") else pytest.skip)("install chromium")
    quiet = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    return playwright.chromium.launch(executable_path=program, args=[*quiet, "--disable-gpu"])


class Server:
    def __init__(self, folder, *options):
        self.folder, self.port = folder, 0
        self.start(*options)

    def start(self, *options):
        command = [sys.executable, "-m", "neurovalue", "serve", "--out", self.folder, *options]
        self.process = subprocess.Popen([*command, f"--port={self.port}"], stdout=subprocess.PIPE)
        self.links = []
        while len(self.links) < 4:
            line = self.process.stdout.readline().decode()
            assert line, "the server ended"
            self.links += re.findall(r"http://\S+", line)
        self.port = int(re.search(r":(\d+)/", self.links[0])[1])

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Player:
    """It plans its presses for a screen, and makes them one at a time, as `act` is called."""

    def __init__(self, browser, link, greedy, size=(800, 600)):
        self.context = browser.new_context(
            viewport=dict(zip(("width", "height"), size, strict=True))
        )
        self.page, self.errors, self.greedy = self.context.new_page(), [], greedy
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(link)
        self.planned_for, self.presses, self.rested = None, [], 0

    def now(self):
        return self.page.evaluate("[document.body.dataset.screen, document.body.dataset.turn]")

    def act(self, before_confirm=lambda player, screen: None):
        screen, turn = self.now()
        if screen in UNTIMED and turn != self.planned_for:
            self.planned_for, self.presses = turn, list(self.plan(screen))
        while self.presses and (self.presses[0] != "3" or time.monotonic() > self.rested):
            if (key := self.presses.pop(0)) == "3":
                before_confirm(self, screen)
            self.page.keyboard.press(key)
            self.rested = time.monotonic() + 0.26 if key == "3" else self.rested
        return screen

    def plan(self, screen):
        if screen == "move":
            ball = self.page.locator("circle")
            left, down = (
                float(ball.get_attribute("cx")) - 0.5,
                4.5 - float(ball.get_attribute("cy")),
            )
            return ("1" if left > down else "2") * max(int(abs(left - down)), 1) + "3"
        if screen == "subtract":
            anybody = self.page.locator(".barred").count() < 2
            return "233" if self.greedy and anybody else "3"
        return {"trigger": "55", "dial": "2223", "disappointed": "223", "unlucky": "13"}.get(
            screen, "3"
        )
