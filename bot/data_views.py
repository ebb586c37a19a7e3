"""Datasets, their tables and the outcome of a test as JSON, the same for the CLI and MCP."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from automations.checks.catalogue import Match
from automations.model.messaging.card import Card
from automations.model.workspace.datasets import Dataset, Engine


class DatasetView(BaseModel):
    name: str
    source: str
    engine: Engine = Field(description="Whose SQL it is queried in")
    live: bool
    table_count: int
    schemas: tuple[str, ...] = Field(description="Those that a connection is limited to, if any")
    remarks: tuple[str, ...]
    private_to: tuple[str, ...]
    added_by: str
    added_at: datetime
    refreshed_at: datetime | None = Field(description="When it was last known to match its URL, S3 or folder")
    refresh_error: str | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        same = ("name", "source", "engine", "live", "schemas", "remarks", "private_to", "added_at")
        return cls(
            **{name: getattr(dataset, name) for name in same},
            table_count=len(dataset.tables),
            added_by=dataset.added_by.label,
            refreshed_at=dataset.origin.checked_at if dataset.origin else None,
            refresh_error=dataset.origin.error if dataset.origin else None,
        )


class TableView(BaseModel):
    dataset: str
    table: str
    rows: int | None = Field(description="An estimate, for a live database")
    comment: str
    matching_columns: tuple[str, ...]

    @classmethod
    def of(cls, match: Match) -> Self:
        table = match.table
        return cls(
            dataset=match.dataset.name,
            table=table.full_name,
            rows=table.rows,
            comment=table.comment,
            matching_columns=match.columns,
        )


class TrialView(BaseModel):
    status: str = Field(description="A check's verdict, or why there is no result")
    findings: list[str]
    output: str = Field(description="Markdown: what tasks would post, or a check's report and queries")
    remarks: tuple[str, ...]

    @classmethod
    def of(cls, card: Card) -> Self:
        findings = [f"{row.label}: {row.text}" for row in card.rows]
        return cls(status=card.status, findings=findings, output=card.markdown, remarks=card.footer)
