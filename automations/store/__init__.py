"""Redis as a database: records, indexes and agendas, changed by compare-and-commit."""
