"""Prometheus's redis_exporter, at REDIS_EXPORTER, with our script."""

import os
import socket
import subprocess
import time
import unittest
import urllib.request

import redis
from manual import DOCS


def scrape(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(300):
        try:
            with opener.open(f"http://{address}/metrics") as response:
                return response.read().decode()
        except OSError:
            time.sleep(0.1)
    raise TimeoutError("the exporter never answered")


class Exporter(unittest.TestCase):
    def test_it_shows_our_figures(self):
        url = os.environ["REDIS_URL"]
        with socket.create_server(("127.0.0.1", 0)) as spare:
            address = f"127.0.0.1:{spare.getsockname()[1]}"
        options = {
            "redis.addr": url,
            "web.listen-address": address,
            "script": DOCS / "sluice-metrics.lua",
        }
        program = [
            os.environ["REDIS_EXPORTER"],
            *(f"--{name}={value}" for name, value in options.items()),
        ]
        exporter = self.enterContext(
            subprocess.Popen(program, stderr=subprocess.DEVNULL)
        )
        self.addCleanup(exporter.kill)

        def figures():
            lines = (
                line.split('"')
                for line in scrape(address).splitlines()
                if line.startswith("redis_script_values")
            )
            return {parts[-2]: float(parts[-1].split()[-1]) for parts in lines}

        client = self.enterContext(redis.from_url(url))
        client.flushall()
        before = figures()
        client.execute_command(
            "BF.INSERT", "grown", "CAPACITY", 1, "ITEMS", "a", "b", "c"
        )
        client.execute_command("CF.RESERVE", "full", 1, "EXPANSION", 0)
        client.execute_command("CF.INSERT", "full", "ITEMS", "a", "b")
        client.execute_command("CL.THROTTLE", "g", 0, 1, 60, 2)
        after = figures()
        for name in [
            "filter_keys",
            "cuckoo_keys",
            "filters_past_capacity",
            "filter_adds_refused",
            "requests_refused",
        ]:
            self.assertEqual(
                after[f"sluice_{name}"] - before[f"sluice_{name}"], 1, name
            )
