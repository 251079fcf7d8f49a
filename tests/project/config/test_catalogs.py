import gettext
import re

import pytest

from project.config.catalogs.compiler import compile_catalogs
from project.config.catalogs.review import SOURCES, review
from tests.support.servers import program

PAGE = """
  {% translate "Inbox" %} {% translate "Low" context "risk" %} {{ name|default:_("Unnamed") }}
      {% blocktranslate count n=rows %}{{ n }} row{% plural %}{{ n }} rows{% endblocktranslate %}
 {% blocktranslate trimmed with who=user %}
     Ask <b>{{ who }}</b>
 {% endblocktranslate %}
"""
CODE = 'from x import gettext_lazy\nlabel = gettext_lazy("Up by " "%(share)s%%")\n'
TRANSLATED = """
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\\nPlural-Forms: nplurals=1; plural=0;\\n"

msgid "Inbox"
msgstr "收件匣"

msgctxt "risk"
msgid "Low"
msgstr "低"

msgid "Unnamed"
msgstr "未命名"

msgid "%(n)s row"
msgid_plural "%(n)s rows"
msgstr[0] "%(n)s 列"

msgid "Ask <b>%(who)s</b>"
msgstr "詢問 <b>%(who)s</b>"

msgid "Up by %(share)s%%"
msgstr "增加 %(share)s%%"

msgid "No longer used"
msgstr "不再使用"
"""


@pytest.fixture
def catalog(tmp_path):
    program("msgmerge")
    for name in (*SOURCES, "locale"):
        (tmp_path / name).mkdir()
    (tmp_path / "templates/page.html").write_text(PAGE)
    (tmp_path / "project/code.py").write_text(CODE)
    assert len(review(tmp_path, save=True)) == 6
    return tmp_path / "locale/zh_Hant/LC_MESSAGES/django.po"


def test_updating_keeps_translations_drops_the_unused_and_compiles(catalog, tmp_path):
    catalog.write_text(TRANSLATED)

    assert review(tmp_path, save=True) == []
    saved = catalog.read_text()
    review(tmp_path, save=True)
    compile_catalogs(tmp_path / "locale", tmp_path / "compiled")

    assert catalog.read_text() == saved
    assert "No longer used" not in saved
    chinese = gettext.translation("django", tmp_path / "compiled", ["zh_Hant"])
    assert (chinese.pgettext("risk", "Low"), chinese.ngettext("%(n)s row", "%(n)s rows", 2)) == ("低", "%(n)s 列")


@pytest.mark.parametrize(
    ("good", "bad", "fault"),
    [
        ('"收件匣"', '""', "untranslated"),
        ('msgid "Inbox"', '#, fuzzy\nmsgid "Inbox"', "untranslated"),
        ("%(n)s 列", "%(count)s 列", "untranslated"),
        ("詢問 <b>%(who)s</b>", "詢問 <b>%(who)s", "placeholders differ"),
        ("增加 %(share)s%%", "增加 %(share)s%", "untranslated"),
    ],
)
def test_a_fault_in_a_translation_is_found(catalog, tmp_path, good, bad, fault):
    catalog.write_text(TRANSLATED.replace(good, bad))

    (problem,) = review(tmp_path, save=False)

    assert problem.startswith(f"zh-hant: {fault}")


def test_no_string_to_translate_hides_in_an_f_string_where_gettext_cannot_see_it(settings):
    files = [path for name in SOURCES for path in (settings.ASSETS / name).rglob("*.py")]
    assert len(files) > 300
    assert [path for path in files if re.search(r"""\bf["'].*\{(_|[np]*gettext)\(""", path.read_text())] == []


def test_every_string_is_translated(settings):
    program("msgmerge")
    assert review(settings.ASSETS, save=False) == []
