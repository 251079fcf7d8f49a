"""The CWA and Open-Meteo, on one loopback server."""

import json
import threading
from collections import deque
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import pytest

from workflows.support import clock

CWA_KEY = "CWA-TEST-0123456789"
ROUTES = {"/v1/search": "search", "/v1/forecast": "forecast", "/api/v1/rest/datastore/F-C0032-001": "cwa"}
PLACES = [
    {"name": "London", "latitude": 51.5, "longitude": -0.1, "country_code": "GB", "country": "United Kingdom"},
    {"name": "Portland", "latitude": 45.5, "longitude": -122.7, "country_code": "US", "admin1": "Oregon"},
    {"name": "Portland", "latitude": 43.7, "longitude": -70.3, "country_code": "US", "admin1": "Maine"},
    {"name": "Zhongli", "latitude": 25.0, "longitude": 121.2, "country_code": "TW", "admin2": "Taoyuan"},
]


class Weather:
    """Forecasts `low`, `high` and `rain` everywhere. `replies[route]` replaces a route's whole reply."""

    def __init__(self):
        self.low, self.high, self.rain = 18, 24, 10
        self.requests, self.replies, self.faults = [], {}, deque()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.weather = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.env = {"CWA_BASE_URL": self.url, "OPEN_METEO_BASE_URL": self.url}
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def fail(self, status, times=1):
        self.faults.extend([status] * times)

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    @property
    def routes(self):
        return [route for route, _ in self.requests]

    def answer(self, route, query):
        self.requests.append((route, query))
        if self.faults:
            return self.faults.popleft(), "Scripted failure"
        if route == "cwa" and query.get("Authorization") != CWA_KEY:
            return 401, "401 Forbidden: Authorization key is not correct."
        return 200, self.replies[route] if route in self.replies else getattr(self, route)(query)

    def search(self, query):
        results = [place for place in PLACES if place["name"].lower() == query["name"].lower()]
        return {"results": results} if results else {}

    def forecast(self, query):
        days = [(clock.now() + timedelta(days=ahead)).date().isoformat() for ahead in range(2)]
        values = {
            "weather_code": 61 if (self.rain or 0) > 40 else 2,
            "temperature_2m_min": self.low,
            "temperature_2m_max": self.high,
            "precipitation_probability_max": self.rain,
        }
        daily = {name: [values[name]] * 2 for name in query["daily"].split(",")}
        return {"utc_offset_seconds": 0, "daily": {"time": days, **daily}}

    def cwa(self, query):
        start = clock.now().astimezone(ZoneInfo("Asia/Taipei")) - timedelta(hours=1)
        period = {"startTime": f"{start:%F %T}", "endTime": f"{start + timedelta(hours=12):%F %T}"}
        values = {"Wx": "多雲短暫陣雨", "PoP": self.rain, "MinT": self.low, "MaxT": self.high}
        elements = [
            {"elementName": name, "time": [{**period, "parameter": {"parameterName": str(value)}}]}
            for name, value in values.items()
        ]
        county = query["locationName"]
        known = county[-1] in "市縣" and "台" not in county
        return {"records": {"location": [{"locationName": county, "weatherElement": elements}] if known else []}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        status, body = self.server.weather.answer(ROUTES[url.path], dict(parse_qsl(url.query)))
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


@pytest.fixture
def weather(settings):
    """Also points both services here in this process. Give `weather.env` to real processes."""
    server = Weather()
    settings.CWA_BASE_URL = settings.OPEN_METEO_BASE_URL = server.url
    yield server
    server.stop()
