import logging
import time
from datetime import datetime

import pytest
from django.utils import translation

from tests.support.stack import ROOT
from tests.support.weather import CWA_KEY, Weather
from workflows.sources.weather import exchange, open_meteo, read_weather
from workflows.sources.weather.taiwan import COUNTIES
from workflows.support import clock
from workflows.support.errors import PermanentError, TemporaryError

RECORDED = ROOT.parent / "shared" / "data" / "weather"
recorded = pytest.mark.skipif(not RECORDED.is_dir(), reason="needs ../shared")
at = datetime.fromisoformat


@pytest.fixture
def cwa(weather, settings):
    settings.CWA_API_KEY = CWA_KEY
    return weather


def read(city):
    return read_weather(city, clock.now())


@pytest.mark.parametrize(
    ("city", "county"),
    [
        *(
            (city, "臺北市")
            for city in ["台北", "臺北市", " 台北市信義區", "taipei", "Taipei City, Taiwan", "台灣台北"]
        ),
        ("New Taipei", "新北市"),
        ("花蓮市", "花蓮縣"),
        ("Hsinchu County", "新竹縣"),
        ("馬祖", "連江縣"),
        ("Zhongli", "桃園市"),
    ],
)
def test_a_city_in_taiwan_goes_to_the_cwa_however_it_is_spelled(cwa, city, county):
    forecast = read(city)

    assert (cwa.routes[-1], cwa.requests[-1][1]["locationName"]) == ("cwa", county)
    assert (forecast.low, forecast.high, forecast.rain_chance, forecast.sky) == (18, 24, 10, "Showers")
    assert not forecast.doubt


def test_an_ambiguous_name_says_which_place_was_used(cwa):
    assert "also mean Hsinchu County; this forecast is for Hsinchu City" in read("新竹").doubt
    assert "Portland, Oregon" in read("Portland, Narnia").doubt


def test_elsewhere_goes_to_open_meteo_with_its_credit_and_limit(cwa):
    forecast = read("Portland, Maine")

    assert (cwa.routes, cwa.requests[1][1]["latitude"]) == (["search", "forecast"], "43.7")
    assert "https://open-meteo.com" in forecast.credit
    assert "non-commercial" in forecast.credit


def test_taiwan_without_a_key_goes_to_open_meteo(weather):
    assert (read("台北").place, weather.routes) == ("Taipei City", ["forecast"])


def test_a_paid_key_is_sent_and_lifts_the_limit(weather, settings):
    settings.OPEN_METEO_API_KEY = "paid-0123456789"

    assert "non-commercial" not in read("London").credit
    assert [query["apikey"] for _, query in weather.requests] == ["paid-0123456789"] * 2


@pytest.mark.parametrize(("status", "error"), [(503, TemporaryError), (429, TemporaryError), (401, PermanentError)])
def test_errors_have_a_class_and_never_show_the_key(cwa, caplog, status, error):
    caplog.set_level(logging.INFO)
    cwa.fail(status)

    with pytest.raises(error) as raised:
        read("台北")

    assert CWA_KEY not in str(raised.value) + caplog.text


@pytest.mark.parametrize("reply", ["<html>Sign in</html>", [], {"records": None}])
def test_a_strange_reply_is_an_error(cwa, reply):
    cwa.replies["cwa"] = reply

    with pytest.raises(TemporaryError, match="could not be read"):
        read("台北")


def test_the_cwa_day_is_what_is_left_of_today(cwa):
    edges = ["2027-01-04 18:00:00", "2027-01-05 06:00:00", "2027-01-05 18:00:00", "2027-01-06 06:00:00"]
    edges.append("2027-01-06 18:00:00")
    values = {"Wx": ["大雨", "晴天", "陰短暫雨", "大雨"], "PoP": [99, 0, 50, 90], "MinT": [1, 16, 14, 2]}
    elements = [
        {
            "elementName": name,
            "time": [
                {"startTime": start, "endTime": end, "parameter": {"parameterName": str(value)}}
                for start, end, value in zip(edges, edges[1:], series, strict=False)
            ],
        }
        for name, series in values.items()
    ]
    cwa.replies["cwa"] = {"records": {"location": [{"locationName": "臺北市", "weatherElement": elements}]}}

    with translation.override("zh-hant"):
        forecast = read_weather("Taipei", at("2027-01-04T23:00Z"))

    assert (forecast.place, forecast.sky, forecast.rain_chance) == ("臺北市", "陰短暫雨", 50)
    assert (forecast.low, forecast.high) == (14, None)


@recorded
def test_the_recorded_cwa_reply_covers_every_county_and_goes_stale(cwa):
    cwa.replies["cwa"] = (RECORDED / "cwa_F-C0032-001_2025-03-09.json").read_text()

    for county in COUNTIES:
        forecast = read_weather(county, at("2025-03-09T12:30+08:00"))
        assert 0 < forecast.low <= forecast.high < 35
        assert 0 <= forecast.rain_chance <= 100
    with pytest.raises(PermanentError, match="no forecast"):
        read_weather("台北", at("2025-03-12T07:00+08:00"))


@recorded
def test_the_recorded_open_meteo_replies(weather):
    def recorded(search, forecast, moment):
        weather.replies["search"] = (RECORDED / f"open_meteo_geocoding{search}.json").read_text()
        weather.replies["forecast"] = (RECORDED / f"open_meteo_forecast_{forecast}.json").read_text()
        return read_weather("Anywhere", at(moment))

    past_midnight_there = recorded("", "trimmed", "2026-10-03T22:30Z")
    assert (past_midnight_there.place, past_midnight_there.rain_chance) == ("Enschede, Overijssel, The Netherlands", 8)

    sparse = recorded("_missing_fields", "nulls", "2026-10-17T12:00Z")
    assert (sparse.place, sparse.high, sparse.low, sparse.rain_chance) == ("Antarctica", 18, None, None)

    with pytest.raises(PermanentError, match="no forecast"):
        recorded("", "nulls", "2026-10-18T12:00Z")
    with pytest.raises(PermanentError, match="No place called “Anywhere”"):
        recorded("_empty", "trimmed", "2026-10-03T12:00Z")


def test_cities_may_be_looked_up_on_a_second_host(weather, settings, private_site, request):
    geocoder = Weather()
    request.addfinalizer(geocoder.stop)
    settings.OPEN_METEO_BASE_URL = private_site.url
    with pytest.raises(PermanentError, match="OPEN_METEO_GEOCODING_URL"):
        read("London")

    settings.OPEN_METEO_BASE_URL, settings.OPEN_METEO_GEOCODING_URL = weather.url, geocoder.url

    assert (read("London").high, geocoder.routes, weather.routes) == (24, ["search"], ["forecast"])


@pytest.mark.parametrize(
    ("base", "key", "hosts"),
    [
        ("", "", ["geocoding-api", "api"]),
        ("", "paid", ["customer-geocoding-api", "customer-api"]),
        ("https://customer-api.open-meteo.com", "paid", ["customer-geocoding-api", "customer-api"]),
    ],
)
def test_each_question_goes_to_open_meteos_host_for_it(weather, settings, monkeypatch, base, key, hosts):
    def answer(service, url, params):
        asked.append(url.partition("/v1/")[0])
        return getattr(weather, url.rpartition("/")[2])(params)

    asked = []
    monkeypatch.setattr(open_meteo, "get_json", answer)
    settings.OPEN_METEO_BASE_URL, settings.OPEN_METEO_API_KEY = base, key

    read("London")

    assert asked == [f"https://{host}.open-meteo.com" for host in hosts]


def test_a_service_that_trickles_is_given_up(settings, private_site, monkeypatch):
    def trickle(to):
        to.reply()
        while True:
            to.wfile.write(b" ")
            time.sleep(0.02)

    monkeypatch.setattr(exchange, "TIMEOUT_SECONDS", 0.3)
    settings.OPEN_METEO_BASE_URL, private_site.pages["/v1/search"] = private_site.url, trickle

    with pytest.raises(TemporaryError):
        read("London")
