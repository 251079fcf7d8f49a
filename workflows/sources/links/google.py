"""Google Sheets: by shared link, or through a service account with which the sheet is shared."""

import json
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.sources.files import GOOGLE_VALUES
from workflows.sources.links.addresses import Unreachable
from workflows.sources.links.downloads import CONNECT_SECONDS, NotShared, download
from workflows.support.refusals import Invalid

DOCS = "https://docs.google.com"
API = "https://sheets.googleapis.com"
SCOPE = "https://www.googleapis.com/auth/spreadsheets.readonly"
LINK = re.compile(r"https?://docs\.google\.com/spreadsheets/(?:u/\d+/)?d/(e/)?([\w-]+)", re.ASCII)


def is_sheet(link: str) -> bool:
    return bool(LINK.match(link))


def download_sheet(link: str, to: Path, allowed_hosts: Collection[str], service_account: bool) -> str:
    """Save every tab, and return a file name that says in which format."""
    match = LINK.match(link)
    assert match
    published, key = match.groups()
    if service_account and not published:
        return _through_api(key, to, allowed_hosts)
    # XLSX, not CSV: it has every tab, and numbers and dates that don't depend on the sheet's locale.
    export = f"{DOCS}/spreadsheets/d/" + (f"e/{key}/pub?output=xlsx" if published else f"{key}/export?format=xlsx")
    try:
        if download(export, to, allowed_hosts).content_type != "text/html":
            return "Google Sheet.xlsx"
    except NotShared:
        pass
    raise NotShared(_("This Google Sheet is not shared. In Share, let anyone with the link view it, then try again."))


def _through_api(key: str, to: Path, allowed_hosts: Collection[str]) -> str:
    email, token = _sign_in()

    def get(path: str, **query: object) -> dict:
        address = f"{API}/v4/spreadsheets/{key}{path}?{urlencode(query, doseq=True)}"
        try:
            download(address, to, allowed_hosts, {"Authorization": f"Bearer {token}"})
            return json.loads(to.read_bytes())
        except NotShared as error:
            raise NotShared(_("Share this Google Sheet with %(email)s, then try again.") % {"email": email}) from error
        except ValueError as error:
            raise Unreachable(_("Google's answer could not be read. Try later.")) from error

    sheets = [each["properties"] for each in get("", fields="sheets.properties(title,sheetType,hidden)")["sheets"]]
    sheets = [each for each in sheets if each.get("sheetType", "GRID") == "GRID"]
    ranges = ["'" + each["title"].replace("'", "''") + "'" for each in sheets]
    shown, stored = (
        get("/values:batchGet", ranges=ranges, valueRenderOption=option, dateTimeRenderOption="FORMATTED_STRING")
        for option in ("FORMATTED_VALUE", "UNFORMATTED_VALUE")
    )
    tabs = {}
    for sheet, values, texts in zip(sheets, stored["valueRanges"], shown["valueRanges"], strict=True):
        rows = _with_leading_zeros(values.get("values", []), texts.get("values", []))
        tabs[sheet["title"]] = {"hidden": rows} if sheet.get("hidden") else rows
    to.write_text(json.dumps(tabs))
    return f"Google Sheet{GOOGLE_VALUES}"


def _with_leading_zeros(values: list[list], texts: list[list]) -> list[list]:
    """A stored number doesn't depend on the sheet's locale, but only its text shows that 501 is the code 00501."""
    for row, shown in zip(values, texts, strict=False):
        for index, (value, text) in enumerate(zip(row, shown, strict=False)):
            padded = isinstance(value, int) and re.fullmatch(r"0\d[\d -]*", str(text))
            if padded and int(re.sub(r"\D", "", text)) == value:
                row[index] = text
    return values


def _sign_in() -> tuple[str, str]:
    from google.auth import exceptions
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import Credentials

    try:
        credentials = Credentials.from_service_account_file(settings.GOOGLE_SERVICE_ACCOUNT_FILE, scopes=[SCOPE])
        credentials.refresh(partial(Request(), timeout=CONNECT_SECONDS))
    except exceptions.TransportError as error:
        raise Unreachable(_("Google could not be reached to sign in. Try later.")) from error
    except (OSError, ValueError, exceptions.GoogleAuthError) as error:
        raise Invalid(
            _("The Google service account can't sign in. Check the key that GOOGLE_SERVICE_ACCOUNT_FILE names.")
        ) from error
    return credentials.service_account_email, credentials.token
