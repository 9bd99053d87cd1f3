"""browser.py PGSHIM-REPORT: opens the pages of run.json, from scenes.c's traffic, and of old.json."""

import json
import subprocess
import sys
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

COMMAND = sys.argv.pop(1)
AWKWARD = "</script></title><img src=x onerror=\"document.title='&amp;'\">"


class Pages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for argument in (
            "--headless=new",
            "--no-sandbox",  # which refuses root
            "--disable-dev-shm-usage",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
        ):
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        self.report = json.loads(Path("run.json").read_text("utf-8"))
        self.browser.set_window_size(1280, 900)

    def open(self, *files):
        Path("changed.json").write_text(json.dumps(self.report))
        page = Path(f"{self._testMethodName}.html").resolve()
        subprocess.run([COMMAND, *files, "-o", page], check=True, stdout=subprocess.DEVNULL)
        self.browser.get(page.as_uri())
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(self.find("[src], [href], img"), [])

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def test_the_heat_map_has_senders_down_and_receivers_across(self):
        self.open("run.json")
        frame = self.find("#traffic .frame")[0].rect
        places = {
            title: tuple(
                round(3 * (cell.rect[axis] - frame[axis]) / frame["width"]) for axis in "yx"
            )
            for cell, title in zip(self.find("svg > .heat"), self.texts("svg > .heat"), strict=True)
        }
        pairs = [(0, 1), (1, 2), (2, 0)]
        self.assertEqual(
            places, {f"rank {a} to rank {b}: 53 KiB in 6 messages": (a, b) for a, b in pairs}
        )

    def test_the_figures_are_the_reports(self):
        for rank, seconds in zip(self.report["per_rank"], (1, 2, 3), strict=True):
            rank.update(run_seconds=8, seconds=seconds, waiting_seconds=0)
        self.open("changed.json")
        self.assertIn("In MPI25.0%2.00 s on each rank", self.texts(".card"))
        heights = [bar.rect["height"] for bar in self.find("#ranks .moving")]
        self.assertEqual([round(3 * height / heights[2], 1) for height in heights], [1, 2, 3])
        self.assertIn("traffic", self.texts("#sites td:nth-child(2)"))

    def test_tables_unfold_and_sort(self):
        self.open("run.json")

        def shown():
            return [name.text for name in self.find("#calls td code") if name.is_displayed()]

        slowest = max(self.report["calls"], key=lambda call: call["seconds"])["call"]
        self.assertEqual((len(shown()), shown()[0]), (8, slowest))
        self.find("#calls input")[0].click()
        self.assertEqual(len(shown()), len(self.report["calls"]))
        by_size = self.find("#calls th button")[-1]
        by_size.click()
        self.assertEqual(shown()[:2], ["MPI_Get", "MPI_Put"])
        by_size.click()
        self.assertEqual(shown()[-1], "MPI_Get")

    def test_names_stay_text(self):
        self.report.update(program=AWKWARD, complete=False, ended_by=AWKWARD, ended_by_rank=0)
        self.report["communicators"] = [{"name": AWKWARD + "\u202e\ud800", "seconds": 1}]
        self.report["per_rank"][0]["host"] = AWKWARD
        self.report["sites"][0]["object"] = "/nowhere/" + AWKWARD.replace("/", "")
        self.report["calls"][0]["details"][0]["name"] = AWKWARD
        self.open("changed.json")
        self.assertEqual(self.browser.title, f"{AWKWARD}: pgshim report")
        self.assertEqual(self.texts("#communicators code"), [AWKWARD + r"\u202e\ud800"])
        self.assertIn(AWKWARD, self.texts("#ending")[0])
        self.assertIn(AWKWARD, self.texts("#ranks rect")[0])
        self.assertEqual(len(self.find("script")), 1)

    def test_ten_thousand_ranks_fit_a_phone(self):
        firsts = range(0, 10000, 128)
        self.report.update(
            ranks=10000,
            per_rank=[{**self.report["per_rank"][0], "rank": rank} for rank in range(10000)],
            traffic_group=128,
            traffic=[{"from": a, "to": b, "count": 1, "bytes": a} for a in firsts for b in firsts],
        )
        self.browser.set_window_size(500, 900)
        self.open("changed.json")
        self.assertIn("ranks 9984 to 9999 to ranks 0 to 127", self.texts("svg > .heat")[-79])
        self.assertLessEqual(len(self.find("#ranks .moving")), 128)
        overflow = "return document.documentElement.scrollWidth - innerWidth"
        self.assertLessEqual(self.browser.execute_script(overflow), 0)

    def test_an_old_report_opens(self):
        self.open("old.json")
        self.assertEqual(self.texts("#calls td code")[0], "MPI_Barrier")
        self.assertIn("rank 1", self.texts(".card strong"))

    def test_two_runs_compare(self):
        self.report["run_seconds"] /= 2
        for call in self.report["calls"]:
            call["seconds"] /= 4
        self.open("run.json", "changed.json")
        self.assertIn("2.00× faster", self.texts("#change li")[0])
        self.assertEqual(set(self.texts("#changed-calls td:last-child")), {"4.00× faster"})


unittest.main()
