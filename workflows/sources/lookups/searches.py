"""Search over the documents that one user may see."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlencode

from cachetools import LRUCache, cached
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext as _

from workflows.definitions.evidence import Evidence
from workflows.sources import blobs, catalog, limits
from workflows.sources.imports.freshness import Warn, freshen
from workflows.sources.models import Blob, Passage, Source
from workflows.sources.text import clean
from workflows.support.people import User
from workflows.support.refusals import Invalid

if TYPE_CHECKING:
    from workflows.sources.documents.index import Index

TOOL = "search"
MOST_HITS = 20
LONGEST_QUESTION = 1_000
INDEXES_IN_MEMORY = 200 * limits.MEGABYTE


class Document(NamedTuple):
    name: str
    public_id: str
    version: int
    number: int
    index_blob: str
    size: int
    pages: int
    filename: str

    @property
    def is_paged(self) -> bool:
        """Word lays pages out as it opens a file. Where it stored no break, any page may be the one."""
        return self.pages > 1 or not self.filename.lower().endswith(".docx")


def run_search(user: User | None, text: str, *, warn: Warn, sources: Sequence[str] = (), limit: int = 5) -> Evidence:
    text = clean(text).strip()
    if not text or len(text) > LONGEST_QUESTION:
        raise Invalid(_("Search for some words, up to %(count)s characters.") % {"count": f"{LONGEST_QUESTION:,}"})
    wanted = catalog.ready(user, Source.Kind.DOCUMENT)
    if sources:
        wanted = wanted.filter(pk__in=[catalog.named(user, name, Source.Kind.DOCUMENT).pk for name in sources])
    freshen(wanted.exclude(current__link=""), warn)
    fields = ("name", "public_id", "current", "current__number", "current__index__public_id", "current__index__size")
    documents = [Document(*row) for row in wanted.values_list(*fields, "current__size", "current__originals__filename")]
    hits = [_hit(*found) for found in _best(documents, text)[: max(1, min(limit, MOST_HITS))]]
    found = {hit["source"]: str(hit["version"]) for hit in hits}
    return Evidence(
        tool=TOOL,
        query=text,
        params={"sources": list(sources)} if sources else None,
        result={"hits": hits},
        source=", ".join(found),
        version=", ".join(found.values()),
        place=_place(hits[0]) if hits else "",
        url=hits[0]["url"] if hits else f"{reverse('sources_search')}?{urlencode({'q': text})}",
    )


def _best(documents: list[Document], text: str) -> list[tuple[Document, Passage]]:
    from workflows.sources.documents.index import candidates
    from workflows.sources.documents.ranker import SHORTLIST, Question, Shortlisted

    question = Question(text)
    indexes = [_load(each.index_blob, each.size)[0] for each in documents]
    found, weights = candidates(indexes, question.terms, SHORTLIST)
    places = [(documents[each.index].version, each.passage) for each in found]
    nearby = [(version, number + step) for version, number in places[:5] for step in (-1, 1)]
    passages = _passages(places + nearby)
    kept = [(each, passages[place]) for each, place in zip(found, places, strict=True) if place in passages]
    # Whoever types a passage's very words is looking for that passage.
    quoted = {id(passage) for _each, passage in kept if question.quoted_in(passage.text)}
    if not quoted:
        quoted = {id(passage) for _each, passage in kept[:5] if _join_quoted(question, passage, passages)}
    kept = sorted(kept, key=lambda pair: id(pair[1]) not in quoted)[:SHORTLIST]
    if not kept:
        return []
    shortlist = [
        Shortlisted(f"{documents[each.index].name} {passage.heading}", passage.text, each.score)
        for each, passage in kept
    ]
    exact = {id(passage) for _each, passage in kept if quoted and question.quoted_exactly_in(passage.text)}
    ranked = sorted(
        zip(question.scores(shortlist, weights), kept, strict=True),
        key=lambda pair: (id(pair[1][1]) not in quoted, id(pair[1][1]) not in exact, -pair[0]),
    )
    return [(documents[each.index], passage) for _score, (each, passage) in ranked]


def _join_quoted(question: Any, passage: Passage, passages: dict[tuple[int, int], Passage]) -> bool:
    """If the question runs over into a neighbour on the same page, widen the passage to take that in."""
    for step in (-1, 1):
        other = passages.get((passage.version_id, passage.number + step))
        if other and other.page == passage.page:
            joined = "\n\n".join([passage.text, other.text][::step])
            if question.quoted_in(joined):
                passage.text = joined
                return True
    return False


@cached(
    LRUCache(INDEXES_IN_MEMORY, getsizeof=lambda loaded: min(loaded[1], INDEXES_IN_MEMORY)),
    condition=threading.Condition(),
)
def _load(public_id: str, size: int) -> tuple["Index", int]:
    """Blobs never change, so nothing that is kept goes stale. An index larger than the budget is kept alone."""
    from workflows.sources.documents.index import Index

    return Index.load(blobs.local(Blob.objects.get(public_id=public_id))), size


def _passages(places: list[tuple[int, int]]) -> dict[tuple[int, int], Passage]:
    numbers = defaultdict(list)
    for version, number in places:
        numbers[version].append(number)
    wanted = reduce(or_, (Q(version=version, number__in=each) for version, each in numbers.items()), Q(pk__in=[]))
    return {(passage.version_id, passage.number): passage for passage in Passage.objects.filter(wanted)}


def _hit(document: Document, passage: Passage) -> dict[str, Any]:
    page = reverse("source_page", args=[document.public_id, passage.page])
    return {
        "source": document.name,
        "page": passage.page if document.is_paged else None,
        "text": passage.text,
        "heading": passage.heading,
        "version": document.number,
        "url": f"{page}?{urlencode({'passage': passage.number, 'version': document.number})}#passage",
    }


def _place(hit: dict[str, Any]) -> str:
    if hit["page"] is None:
        return str(hit["heading"])
    return (_("page %(page)s, %(heading)s") if hit["heading"] else _("page %(page)s")) % hit


def reread(user: User, earlier: Evidence) -> Evidence:
    """A search's facts are its passages. They hold while each is still in its document, whatever else was added."""
    hits = earlier.result["hits"]
    documents = {name: catalog.named(user, name, Source.Kind.DOCUMENT) for name in {hit["source"] for hit in hits}}
    freshen(documents.values(), warn=None)
    if all(_still_says(documents[hit["source"]], hit) for hit in hits):
        return Evidence(**earlier.model_dump(exclude={"at"}))
    return run_search(user, earlier.query, warn=lambda _problem: None, sources=list(documents), limit=len(hits))


def _still_says(source: Source, hit: dict[str, Any]) -> bool:
    assert source.current
    paragraphs = hit["text"].split("\n\n")
    return all(source.current.passages.filter(text__contains=paragraph).exists() for paragraph in paragraphs)
