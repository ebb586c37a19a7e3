"""BM25 over stemmed words, on tantivy, in memory."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import cast

import tantivy
from tantivy import Filter, Occur, Query

WRITER_BYTES = 64_000_000
MAX_TERMS = 200  # a task's whole instruction can be the query, and each term is a list to walk
MAX_WORD_BYTES = 64  # longer ones are hashes and encoded data
# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


class Keywords:
    """Passages are known by their row numbers, and belong to an entry in a notebook."""

    def __init__(self) -> None:
        fields = tantivy.SchemaBuilder()
        fields.add_text_field("text", tokenizer_name="words", index_option="freq")
        for name in ("entry", "notebook"):
            fields.add_text_field(name, tokenizer_name="raw", index_option="basic")
        fields.add_unsigned_field("row", fast=True)
        self._schema = fields.build()
        self._words = (
            tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
            .filter(Filter.remove_long(MAX_WORD_BYTES))
            .filter(Filter.lowercase())
            .filter(Filter.ascii_fold())
            .filter(Filter.stopword("english"))
            .filter(Filter.stemmer("english"))
            .build()
        )
        self._index = tantivy.Index(self._schema)
        self._index.register_tokenizer("words", self._words)
        self._index.config_reader("manual")

    def change(self, removed: Iterable[str], added: Iterable[tuple[str, str, int, str]]) -> None:
        """Remove entries, then add passages as (notebook, entry, row, text)."""
        writer = self._index.writer(WRITER_BYTES, 1)
        for entry in removed:
            writer.delete_documents_by_term("entry", entry)
        for notebook, entry, row, text in added:
            document = tantivy.Document(text=_spaced(text), entry=entry, notebook=notebook)
            document.add_unsigned("row", row)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()

    def best(
        self,
        query: str,
        limit: int,
        *,
        notebooks: Sequence[str],
        only: Sequence[str] | None,
        without: Sequence[str],
    ) -> dict[int, float]:
        """Scores by row, where 1 is a passage of average length that has each word once.

        The query is only ever words: no character in it is an operator.
        """
        terms = list(dict.fromkeys(self._words.analyze(_spaced(query))))[:MAX_TERMS]
        words = [(Occur.Should, Query.term_query(self._schema, "text", term, "freq")) for term in terms]
        clauses = [(Occur.Must, Query.boolean_query(words)), (Occur.Must, self._among("notebook", notebooks))]
        if only is not None:
            clauses.append((Occur.Must, self._among("entry", only)))
        if without:
            clauses.append((Occur.MustNot, self._among("entry", without)))
        searcher = self._index.searcher()
        hits = searcher.search(Query.boolean_query(clauses), limit, count=False).hits
        rows = searcher.fast_field_values("row", [address for _, address in hits])
        full = sum(_rarity(searcher.doc_freq("text", term), searcher.num_docs) for term in terms)
        return {cast(int, row): score / full for row, (score, _) in zip(rows, hits, strict=True)}

    def _among(self, field: str, values: Sequence[str]) -> Query:
        return Query.const_score_query(Query.term_set_query(self._schema, field, list(values)), 0.0)


def _rarity(having: int, total: int) -> float:
    """BM25's weight for a word. Removed passages are counted in `having` until their segment is merged."""
    return math.log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
