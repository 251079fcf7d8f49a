import io
from datetime import date

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from tests.support.brief import change
from workflows.support.refusals import Invalid
from workflows.todos import todo_list
from workflows.todos.models import Todo
from workflows.todos.spreadsheets import import_todos

LIST = "/todos/"


@pytest.fixture
def client(requester, client_for):
    return client_for(requester)


def at(page, todo):
    return reverse(page, args=[todo.public_id])


def test_add_edit_complete_delete_and_undo(client):
    for _double_click in range(2):
        client.post(LIST, {"title": "<i>Pay</i> rent", "due": "2027-03-01", "priority": "high", "once": "abc"})
    todo = Todo.objects.get()
    assert "&lt;i&gt;Pay" in client.get(LIST).text

    client.post(at("todo", todo), {"title": "Pay tax", "priority": "low", "notes": "Form 3"})
    client.post(at("todo_complete", todo), {"done": "on"})
    todo.refresh_from_db()
    assert (todo.title, todo.due, todo.priority, todo.notes, todo.is_done) == ("Pay tax", None, "low", "Form 3", True)
    assert "Pay tax" not in client.get(LIST).text

    assert "Deleted “Pay tax”" in client.post(at("todo_delete", todo), follow=True).text
    assert "Pay tax" not in client.get(LIST, {"show": "done"}).text
    assert "Pay tax" in client.post(at("todo_restore", todo), follow=True).text


def test_an_older_edit_page_keeps_what_changed_since(client, requester):
    todo = todo_list.add(requester, "Report")
    seen = client.get(at("todo", todo)).context["form"]["seen"].value()
    todo_list.change(todo, notes="Ask Bo")

    client.post(at("todo", todo), {"title": "March report", "priority": "normal", "notes": "", "seen": seen})
    todo.refresh_from_db()
    assert (todo.title, todo.notes) == ("March report", "Ask Bo")


def test_another_todo_typed_into_the_same_form_is_kept(client):
    for title in ("One", "Two"):
        client.post(LIST, {"title": title, "once": "abc"})

    assert Todo.objects.count() == 2


def test_due_today_is_the_owners_today(client, requester, set_clock):
    set_clock("2027-03-04T23:00Z")
    todo_list.add(requester, "Report", due=date(2027, 3, 4))
    assert "Due today" in client.get(LIST).text

    change(requester, time_zone="Asia/Taipei")
    assert "Overdue" in client.get(LIST).text


@pytest.mark.parametrize("bad", [{"title": " "}, {"title": "a\x00"}, {"title": "x" * 201}, {"priority": "top"}])
def test_bad_input_is_explained_and_the_rest_is_kept(client, bad):
    reply = client.post(LIST, {"title": "Fine", "due": "2027-03-01", **bad})

    assert (reply.status_code, Todo.objects.count()) == (422, 0)
    assert "2027-03-01" in reply.text


def test_a_list_is_its_owners_alone_and_an_auditor_changes_nothing(requester, admin, auditor, client_for):
    todo = todo_list.add(requester, "Dentist")

    assert "Dentist" not in client_for(admin).get(LIST).text
    for page in ("todo", "todo_complete", "todo_delete", "todo_restore"):
        assert client_for(admin).post(at(page, todo), {"title": "Mine"}).status_code == 404
    assert client_for(auditor).post(LIST, {"title": "Mine"}).status_code == 403


def test_repeating_a_change_changes_nothing(requester):
    todo = todo_list.add(requester, "Once", key="k")
    done_at = todo_list.change(todo, done=True).done_at
    assert todo_list.change(todo, done=True).done_at == done_at

    todo_list.delete(todo)
    assert todo_list.add(requester, "Once", key="k") == todo
    assert todo_list.find(todo.public_id) is None
    with pytest.raises(Invalid, match="Title"):
        todo_list.add(requester, "")


def upload(client, text, encoding="utf-8"):
    file = SimpleUploadedFile("todos.csv", text.encode(encoding))
    return client.post(reverse("todos_import"), {"file": file}, follow=True)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("title,due,priority,done\n繳交報告,2027-03-04,high,no\n007,,,yes\n", "utf-8"),
        ("Task ;Due date;Priority;Status\r\n繳交報告;2027/3/4;HIGH;open\r\n\r\n007;;Medium;Done\r\n", "utf-8-sig"),
        ("標題,到期日,優先順序,狀態\r\n繳交報告,2027/3/4,高,未完成\r\n007,,中,已完成\r\n", "cp950"),
    ],
)
def test_a_file_as_people_save_it_imports_once(client, text, encoding):
    assert "Added 2 todos" in upload(client, text, encoding).text
    assert "2 were already on your list" in upload(client, text, encoding).text

    assert [(todo.title, todo.due, todo.priority, todo.is_done) for todo in Todo.objects.order_by("id")] == [
        ("繳交報告", date(2027, 3, 4), "high", False),
        ("007", None, "normal", True),
    ]


def test_every_row_with_a_title_is_a_todo_and_its_notes_are_as_typed(client):
    rows = 'R,2027-01-05,"$1,200.50"\nGas,2027-01-06,085\n,,\nWrite to the landlord about the new boiler,,\nTotal,,\n'
    upload(client, "Todo\n\nTitle,Due,Notes\n" + rows + "Note: call Ann,,\n")

    assert [todo.notes for todo in Todo.objects.order_by("id")] == ["$1,200.50", "085", "", "", ""]


@pytest.mark.parametrize(("order", "due"), [("date-dmy", date(2027, 5, 1)), ("date-mdy", date(2027, 1, 5))])
def test_the_page_asks_whether_the_day_or_the_month_is_first(client, order, due):
    asked = upload(client, "Title,Due\nA,1/5/2027\nB,\n")
    assert "Does 1/5/2027 have the day or the month first?" in asked.text
    assert not Todo.objects.exists()

    client.post(reverse("todos_import"), {**asked.context["carried"], "order": order})
    assert [todo.due for todo in Todo.objects.order_by("id")] == [due, None]


def test_the_page_asks_which_letters_are_right(client):
    asked = upload(client, "Title\nGyőr\n", "cp1250")
    assert "“Győr”" in asked.text

    client.post(reverse("todos_import"), {**asked.context["carried"], "encoding": "cp1250"})
    assert Todo.objects.get().title == "Győr"


def test_a_single_column_of_titles_keeps_its_commas_and_totals(client):
    upload(client, 'title\n"Buy milk, eggs"\nCall Mei\nTotal\n')

    assert [todo.title for todo in Todo.objects.order_by("id")] == ["Buy milk, eggs", "Call Mei", "Total"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("title,due\nA,2027-03-04\nB,soon\n", "Line 3: “soon” is not a clear date"),
        ("title,priority\nA,high\nB,top\n", "Line 3: “top” is not a priority"),
        ("title,priority\nA,high\n,low\n", "Line 3: Title"),
        ("what,when\nA,2027-03-04\n", "needs a column called “title”"),
        ("title\n" + "Chore\n" * 2001, "2,000"),
        ("title,notes\nA,x\nPay,$1,200.50\n", "Line 3: It has more cells than the header"),
        ("title\nBuy milk, eggs\nCall Bo\nPay rent\n", "Line 2: It has more cells than the header"),
    ],
    ids=["date", "priority", "no title", "no heading", "too many", "split note", "split title"],
)
def test_one_bad_row_imports_nothing_and_is_named(client, text, words):
    assert words in upload(client, text).text
    assert not Todo.objects.exists()


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("Item,Status\nMilk,To do\nRent,Done\n", []),
        ("工作項目,狀態\n寫報告,待辦\n繳費,完成\n", []),
        ("Task,Type,State\nFix,Task,Done\nShip,Bug,Open\n", ["Fix", "Ship"]),
        ("Owner:,Ann\nNo,Task\n1,Fix\n", ["Fix"]),
        ("Project,Apollo\nTask,Who\nFix,Ann\n", ["Fix"]),
        ("标题,备注,状态\n写报告,好,进行中\n", ["写报告"]),
    ],
)
def test_the_header_is_told_from_a_record_whose_status_or_type_sounds_like_one(client, text, titles):
    page = upload(client, text).text

    assert [todo.title for todo in Todo.objects.order_by("id")] == titles
    assert ("needs a column called" in page) == (not titles)


def test_a_workbooks_notes_keep_the_unit_that_they_were_typed_with(requester):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["title", "notes"])
    for title, note, shown in [("Tip", 0.15, "0%"), ("Fee", 85, '"$"0'), ("Rate", 0.00007, "General")]:
        book.active.append([title, note])
        book.active.cell(book.active.max_row, 2).number_format = shown
    book.save(file)

    import_todos(requester, file.getvalue(), "todos.xlsx")

    assert dict(Todo.objects.values_list("title", "notes")) == {"Tip": "15%", "Fee": "$85", "Rate": "0.00007"}
