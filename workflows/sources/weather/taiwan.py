"""Taiwan's cities and counties, under the names that people type."""

import re
import unicodedata

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from workflows.sources.weather.forecast import Place

# The CWA's name, the English name, and roughly where its seat is.
COUNTIES = {
    "臺北市": ("Taipei City", 25.04, 121.56),
    "新北市": ("New Taipei City", 25.01, 121.47),
    "桃園市": ("Taoyuan City", 24.99, 121.30),
    "臺中市": ("Taichung City", 24.16, 120.65),
    "臺南市": ("Tainan City", 22.99, 120.19),
    "高雄市": ("Kaohsiung City", 22.62, 120.31),
    "基隆市": ("Keelung City", 25.13, 121.74),
    "新竹市": ("Hsinchu City", 24.81, 120.97),
    "嘉義市": ("Chiayi City", 23.48, 120.45),
    "新竹縣": ("Hsinchu County", 24.83, 121.01),
    "苗栗縣": ("Miaoli County", 24.56, 120.82),
    "彰化縣": ("Changhua County", 24.08, 120.54),
    "南投縣": ("Nantou County", 23.90, 120.69),
    "雲林縣": ("Yunlin County", 23.70, 120.53),
    "嘉義縣": ("Chiayi County", 23.46, 120.29),
    "屏東縣": ("Pingtung County", 22.68, 120.49),
    "宜蘭縣": ("Yilan County", 24.73, 121.76),
    "花蓮縣": ("Hualien County", 23.99, 121.62),
    "臺東縣": ("Taitung County", 22.76, 121.15),
    "澎湖縣": ("Penghu County", 23.57, 119.57),
    "金門縣": ("Kinmen County", 24.44, 118.32),
    "連江縣": ("Lienchiang County", 26.16, 119.95),
}
ALIASES = {"馬祖": "連江縣", "matsu": "連江縣"}


def find(city: str) -> Place | None:
    matches = _matches(city)
    if not matches:
        return None
    county, *others = matches
    doubt = ""
    if others:
        doubt = _("“%(city)s” could also mean %(other)s; this forecast is for %(place)s. Say which in Settings.") % {
            "city": city,
            "place": _name(county),
            "other": _name(others[0]),
        }
    return Place(_name(county), *COUNTIES[county][1:], county=county, doubt=doubt)


def county_of(*regions: str) -> str:
    """The county named by the first of these that names exactly one."""
    return next((matches[0] for matches in map(_matches, regions) if len(matches) == 1), "")


def _matches(city: str) -> list[str]:
    typed = re.sub(r"^(臺灣|taiwan)|(臺灣|taiwan|tw)$", "", _plain(city))
    for county, (english, *_where) in COUNTIES.items():
        # An address such as 臺北市信義區 starts with its county.
        if typed.startswith(county) or typed == _plain(english):
            return [county]
    # A county's seat, such as 花蓮市, shares its name.
    stem = re.sub(r"(市|縣|city|county)$", "", typed)
    if stem in ALIASES:
        return [ALIASES[stem]]
    return [
        county
        for county, (english, *_where) in COUNTIES.items()
        if stem in (county[:-1], _plain(english.rpartition(" ")[0]))
    ]


def _plain(name: str) -> str:
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", name).casefold().replace("台", "臺"))


def _name(county: str) -> str:
    return county if (get_language() or "").startswith("zh") else COUNTIES[county][0]
