from datetime import date

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from workflows.sources.notes import Note
from workflows.sources.tables.answers import TYPE_LABELS
from workflows.sources.tables.dates import ORDERS
from workflows.sources.text import ENCODINGS, checked_encoding
from workflows.support import clock
from workflows.support.people import Role, require_role
from workflows.support.refusals import Invalid
from workflows.todos import spreadsheets, todo_list
from workflows.todos.forms import AnswerForm, EditTodoForm, ImportForm, NewTodoForm
from workflows.todos.models import Todo
from workflows.web.forms import posted
from workflows.web.request import Request, paged


def todos(request: Request) -> HttpResponse:
    form = NewTodoForm(posted(request))
    if form.is_bound:
        require_role(request.user, Role.MEMBER)
        if form.is_valid():
            todo_list.add(request.user, **form.todo)
            return redirect(reverse("todos", query={"added": 1}))
    if "added" in request.GET:
        form.fields["title"].widget.attrs["autofocus"] = True
    today, showing_done = timezone.localdate(clock.now()), request.GET.get("show") == "done"
    mine = Todo.objects.filter(owner=request.user).select_related("proposed_by")
    listed = mine.kept().exclude(done_at=None).order_by("-done_at") if showing_done else mine.open().by_urgency(today)
    page = paged(request, listed, 100)
    just_deleted = request.session.pop("deleted_todo", None)
    context = {
        "form": form,
        "page": page,
        "rows": [{"todo": todo, "group": _group(todo, today)} for todo in page],
        "today": today,
        "showing_done": showing_done,
        "deleted": just_deleted and mine.filter(public_id=just_deleted).first(),
    }
    return render(request, "todos/list.html", context, status=422 if form.errors else 200)


def edit(request: Request, public_id: str) -> HttpResponse:
    todo = _own(request, public_id)
    form = EditTodoForm(posted(request), initial=vars(todo))
    if form.is_valid():
        todo_list.change(todo, **form.changes)
        todo_list.restore(todo)
        return redirect(_list_of(todo))
    return render(request, "todos/edit.html", {"form": form, "todo": todo}, status=form.status)


@require_POST
def complete(request: Request, public_id: str) -> HttpResponse:
    todo = todo_list.change(_own(request, public_id), done="done" in request.POST)
    return HttpResponse(status=204) if request.htmx else redirect(_list_of(todo))


@require_POST
def delete(request: Request, public_id: str) -> HttpResponse:
    todo = _own(request, public_id)
    todo_list.delete(todo)
    request.session["deleted_todo"] = todo.public_id
    return redirect(_list_of(todo))


@require_POST
def restore(request: Request, public_id: str) -> HttpResponse:
    todo = _own(request, public_id)
    todo_list.restore(todo)
    return redirect(_list_of(todo))


def upload(request: Request) -> HttpResponse:
    require_role(request.user, Role.MEMBER)
    if request.method != "POST":
        return render(request, "todos/import.html", {"form": ImportForm()})
    form = AnswerForm(request.POST) if "content" in request.POST else ImportForm(request.POST, request.FILES)
    if form.is_valid():
        (data, filename), given = form.upload(), form.cleaned_data
        try:
            encoding = given.get("encoding", "") and checked_encoding(given["encoding"])
            _report(
                request, spreadsheets.import_todos(request.user, data, filename, given.get("order") or "date", encoding)
            )
            return redirect("todos")
        except spreadsheets.Unclear as unclear:
            carried = {"content": AnswerForm.packed(data), "filename": filename, "encoding": encoding}
            return render(request, "todos/import.html", {"carried": carried, **_question(unclear.note)})
        except Invalid as error:
            form.add_error(None, str(error))
    problems = [problem for errors in form.errors.values() for problem in errors]
    return render(request, "todos/import.html", {"form": ImportForm(), "problems": problems}, status=422)


def _question(note: Note) -> dict[str, object]:
    if note.code == "which_encoding":
        encodings = {each: ENCODINGS.get(each, each) for each in str(note.values["choices"]).split()}
        return {"question": _("Which is right: %(text)s?") % note.values, "field": "encoding", "answers": encodings}
    if note.code == "day_or_month":
        question, orders = _("Does %(value)s have the day or the month first?"), ["date-dmy", "date-mdy"]
    else:
        question, orders = _("Does %(value)s have the day, the month or the year first?"), list(ORDERS)
    answers = {each: TYPE_LABELS[each] for each in orders}
    return {"question": question % note.values, "field": "order", "answers": answers}


def _report(request: Request, imported: spreadsheets.Imported) -> None:
    added = ngettext("Added %(count)d todo.", "Added %(count)d todos.", imported.added)
    messages.success(request, added % {"count": imported.added})
    if imported.known:
        known = ngettext("%(count)d was already on your list.", "%(count)d were already on your list.", imported.known)
        messages.info(request, known % {"count": imported.known})
    for warning in imported.warnings:
        messages.warning(request, warning)


def _own(request: Request, public_id: str) -> Todo:
    require_role(request.user, Role.MEMBER)
    return get_object_or_404(Todo, owner=request.user, public_id=public_id)


def _list_of(todo: Todo) -> str:
    return reverse("todos", query={"show": "done"} if todo.is_done else None)


def _group(todo: Todo, today: date) -> str:
    if todo.is_done:
        return ""
    if todo.due and todo.due <= today:
        return _("Due today") if todo.due == today else _("Overdue")
    return _("Later")
