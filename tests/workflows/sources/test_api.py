from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.sources import ics
from workflows.testing import drain


def send(api, route, content, **fields):
    reply = api.client.post(f"/api/v1{route}", {"file": SimpleUploadedFile("day.csv", content.encode()), **fields})
    drain()
    return reply


def test_a_script_adds_appends_corrects_shares_and_deletes(api_for, requester, outsider):
    api, other = api_for(requester), api_for(outsider)
    added = send(api, "/sources", "id,day\n1,01/02/2024\n", name="daily")
    assert added.status_code == 202
    route = f"/sources/{added.json()['id']}"
    assert api.get(f"/runs/{added.json()['run']}").json()["status"] == "completed"
    assert api.get(route).json()["tables"][0]["notes"][0]["level"] == "question"

    api.post(f"{route}/correct", {"types": {"day": "date-dmy"}})
    drain()
    send(api, f"{route}/append", "id,day\n2,02/02/2024\n", key="id")
    question = {"sql": "SELECT day FROM daily WHERE id > ?", "params": [0]}
    assert api.post("/sources/query", question).json()["result"]["rows"] == [["2024-02-01"], ["2024-02-02"]]
    assert (other.post("/sources/query", question).status_code, other.get(route).status_code) == (422, 404)

    api.post(f"{route}/settings", {"people": ["outsider"], "private_columns": ["day"]})
    assert [(each["name"], each["version"]) for each in other.get("/sources").json()["items"]] == [("daily", 3)]
    assert other.post("/sources/query", {**question, "for_claude": True}).status_code == 422
    assert send(other, f"{route}/replace", "a,b\n1,2\n").status_code == 403
    assert api.client.delete(f"/api/v1{route}").status_code == 204
    assert api.get(route).status_code == 404


def test_a_script_sees_a_doubt_on_its_result_and_sends_back_an_answer(api_for, requester):
    api, question = api_for(requester), {"sql": "FROM towns"}
    file = SimpleUploadedFile("towns.csv", "name,team,n\nGyőr,Ops,1\nAyr,2\nHue,IT,4\n".encode("cp1250"))
    added = api.client.post("/api/v1/sources", {"file": file, "name": "towns", "encoding": "Windows-1250"})
    drain()
    route = f"/sources/{added.json()['id']}"
    assert "Which cell is missing" in api.post("/sources/query", question).json()["warnings"][0]

    [note] = [each for each in api.get(route).json()["tables"][0]["notes"] if each["level"] == "question"]
    api.post(f"{route}/correct", next(each["correction"] for each in note["answers"] if each["label"] == "team"))
    drain()
    answer = api.post("/sources/query", question).json()
    assert (answer["result"]["rows"][:2], answer["warnings"]) == ([["Győr", "Ops", 1], ["Ayr", None, 2]], [])
    assert api.post(f"{route}/correct", {"encoding": "klingon"}).status_code == 422


def test_documents_and_calendars_answer_with_evidence(api_for, requester, add_source):
    add_source("guide.md", "Refunds take five days.")
    calendar = add_source("team.ics", ics("SUMMARY:Call|DTSTART:20240101T230000Z"))
    api = api_for(requester, scopes=("read",))
    assert api.post("/sources/search", {"text": "refund\x00"}).json()["place"] == "page 1"
    day = api.get(f"/sources/{calendar.public_id}/events", date="2024-01-02", tz="Asia/Taipei").json()
    assert day["result"]["events"][0]["summary"] == "Call"
    assert send(api, "/sources", "a,b\n1,2\n", name="x").status_code == 403


def test_bad_input_is_refused_clearly(api_for, requester, add_source):
    api, route = (
        api_for(requester),
        f"/sources/{add_source('t.csv', 'a,b' + chr(10) + '1,2', owner=requester).public_id}",
    )
    assert send(api, "/sources", "a,b\n1,2\n", name="T").status_code == 409
    for reply in [
        api.client.post("/api/v1/sources", {"name": "nothing"}),
        send(api, "/sources", "a,b\n1,2\n", name="\x00"),
        send(api, f"{route}/append", "a,b\n1,2\n", key="c\x00"),
        api.post(f"{route}/correct", {"types": {"c\ud800": "text"}}),
        api.post(f"{route}/correct", {"header_row": 10**30}),
        api.post(f"{route}/settings", {"groups": ["no\x00ne"]}),
        api.post(f"{route}/refresh"),
        api.get(f"{route}/events"),
        api.post("/sources/query", {"sql": "SELECT ?", "params": [{"a": 1}]}),
        api.post("/sources/query", {"sql": "SELECT $a", "params": {"\ud800": 1}}),
        api.post("/sources/query", {"sql": "SELECT ?", "params": [10**400, 1]}),
        api.post("/sources/search", {"text": " "}),
    ]:
        assert reply.status_code == 422, reply.request["PATH_INFO"]
