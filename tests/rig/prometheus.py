"""A private Prometheus on loopback, which scrapes one daemon and loads the shipped rules."""

import json
import subprocess
import urllib.parse
import urllib.request
from contextlib import suppress
from pathlib import Path

from rig.product import free_port, wait_for

CONF = Path(__file__).parents[2] / "conf"


class Prometheus:
    def __init__(self, home, target):
        self._address = f"127.0.0.1:{free_port()}"
        job = {"job_name": "genremilter", "static_configs": [{"targets": [target]}]}
        settings = {
            "global": {"scrape_interval": "1s"},
            "rule_files": [str(CONF / "alerts.yml")],
            "scrape_configs": [job],
        }
        (home / "prometheus.yml").write_text(json.dumps(settings))  # JSON is YAML.
        command = ["prometheus", f"--config.file={home}/prometheus.yml"]
        command += [f"--storage.tsdb.path={home}/series", f"--web.listen-address={self._address}"]
        with (home / "prometheus.log").open("wb") as log:
            self._process = subprocess.Popen(command, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait(30)

    def await_scrape(self):
        def scraped():
            assert self._process.poll() is None, "Prometheus has ended"
            with suppress(OSError):
                return self.values("up") == [1]
            return False

        wait_for(scraped, 60)

    def values(self, expression):
        url = f"http://{self._address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url, timeout=10) as response:
            return [float(series["value"][1]) for series in json.load(response)["data"]["result"]]
