"""BM25 over stemmed words, on tantivy.

It is given hashes of the words, since it keeps a removed text's terms on disk until their segment is merged.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple, cast

import tantivy
from tantivy import FieldType, Filter, Occur, Query

WRITER_BYTES = 64_000_000
MAX_TERMS = 200  # a task's whole instruction can be the query, and each term is a list to walk
MAX_WORD_BYTES = 64  # longer ones are hashes and encoded data
# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


class Owner(NamedTuple):
    """The document or note that a text is part of."""

    id: str
    notebook: str
    at: float  # when a note was saved, or a document last changed
    automation: str = ""  # that wrote it


@dataclass(frozen=True)
class Scope:
    notebooks: Sequence[str]
    only: Collection[str] | None = None  # documents and notes
    without_automation: str | None = None
    without: Collection[str] = ()
    since: float = -math.inf
    before: float = math.inf


class Keywords:
    """Texts are known by their row numbers."""

    def __init__(self, folder: Path) -> None:
        fields = tantivy.SchemaBuilder()
        fields.add_text_field("text", tokenizer_name="whitespace", index_option="freq")
        for name in ("id", "notebook", "automation"):
            fields.add_text_field(name, tokenizer_name="raw", index_option="basic")
        fields.add_unsigned_field("row", fast=True)
        fields.add_float_field("at", fast=True)
        self._schema = fields.build()
        folder.mkdir(exist_ok=True)
        self._index = tantivy.Index(self._schema, str(folder))
        self._index.config_reader("manual")

    def change(self, removed: Iterable[str], added: Iterable[tuple[Owner, int, Sequence[str]]]) -> None:
        """Remove the texts of these owners, then add texts as (owner, row, terms)."""
        writer = self._index.writer(WRITER_BYTES, 1)
        for id in removed:
            writer.delete_documents_by_term("id", id)
        for owner, row, words in added:
            document = tantivy.Document(
                text=" ".join(words), id=owner.id, notebook=owner.notebook, automation=owner.automation
            )
            document.add_unsigned("row", row)
            document.add_float("at", owner.at)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()

    def best(self, query: str, limit: int, scope: Scope) -> dict[int, float]:
        """Scores by row, where 1 is a text of average length that has each word once.

        The query is only ever words: no character in it is an operator.
        """
        wanted = list(dict.fromkeys(terms(query)))[:MAX_TERMS]
        words = [(Occur.Should, Query.term_query(self._schema, "text", term, "freq")) for term in wanted]
        clauses = [(Occur.Must, Query.boolean_query(words)), *self._filters(scope)]
        searcher = self._index.searcher()
        hits = searcher.search(Query.boolean_query(clauses), limit, count=False).hits
        rows = searcher.fast_field_values("row", [address for _, address in hits])
        full = sum(_rarity(searcher.doc_freq("text", term), searcher.num_docs) for term in wanted)
        return {cast(int, row): score / full for row, (score, _) in zip(rows, hits, strict=True)}

    def _filters(self, scope: Scope) -> list[tuple[Occur, Query]]:
        def among(field: str, values: Iterable[str]) -> Query:
            return Query.term_set_query(self._schema, field, list(values))

        filters = [(Occur.Must, among("notebook", scope.notebooks))]
        if scope.only is not None:
            filters.append((Occur.Must, among("id", scope.only)))
        if scope.without:
            filters.append((Occur.MustNot, among("id", scope.without)))
        if scope.without_automation:
            filters.append((Occur.MustNot, among("automation", [scope.without_automation])))
        if math.isfinite(scope.since) or math.isfinite(scope.before):
            period = Query.range_query(
                self._schema, "at", FieldType.Float, scope.since, scope.before, True, False
            )
            filters.append((Occur.Must, period))
        return [(occur, Query.const_score_query(query, 0.0)) for occur, query in filters]


def terms(text: str) -> list[str]:
    spaced = text if text.isascii() else _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return list(map(_hashed, _analyzer().analyze(spaced)))


@lru_cache(2**16)
def _hashed(stem: str) -> str:
    return blake2b(stem.encode(), digest_size=6).hexdigest()


def _analyzer() -> tantivy.TextAnalyzer:
    """A new analyzer each time, because threads cannot share one."""
    return (
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        .filter(Filter.remove_long(MAX_WORD_BYTES))
        .filter(Filter.lowercase())
        .filter(Filter.ascii_fold())
        .filter(Filter.stopword("english"))
        .filter(Filter.stemmer("english"))
        .build()
    )


def _rarity(having: int, total: int) -> float:
    """BM25's weight for a word. Removed texts are counted in `having` until their segment is merged."""
    return math.log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))
