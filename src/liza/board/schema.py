"""The board's tables, as the list of migrations that builds them."""

from collections.abc import Sequence

import apsw

from liza.util.refusal import Refusal

# Append only: a released entry never changes. `PRAGMA user_version` counts those applied.
MIGRATIONS = (
    """
    CREATE TABLE tasks (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, pair TEXT NOT NULL, stage TEXT NOT NULL,
        priority INTEGER NOT NULL, unmet INTEGER NOT NULL DEFAULT 0, due INTEGER NOT NULL,
        leftover INTEGER NOT NULL, data BLOB NOT NULL
    );
    CREATE INDEX tasks_by_stage ON tasks (stage, pair, unmet, priority);
    CREATE INDEX tasks_due ON tasks (due) WHERE due;
    CREATE INDEX tasks_leftover ON tasks (leftover) WHERE leftover;

    CREATE TABLE links (
        kind TEXT NOT NULL, task TEXT NOT NULL, other TEXT NOT NULL, PRIMARY KEY (kind, task, other)
    ) WITHOUT ROWID;
    CREATE INDEX links_reversed ON links (kind, other);

    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, time REAL NOT NULL, name TEXT NOT NULL, agent TEXT NOT NULL, task TEXT,
        details BLOB NOT NULL
    );
    CREATE INDEX events_by_task ON events (task);
    CREATE INDEX events_by_name ON events (name);

    CREATE TABLE turns (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, task TEXT, role TEXT NOT NULL, live INTEGER NOT NULL,
        data BLOB NOT NULL
    );
    CREATE INDEX turns_by_task ON turns (task, role);
    CREATE INDEX turns_live ON turns (live) WHERE live;

    CREATE TABLE records (
        seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (kind, key)
    );
    """,
    "CREATE INDEX tasks_in_any_case ON tasks (id COLLATE NOCASE);",
)


def migrate(db: apsw.Connection, migrations: Sequence[str] = MIGRATIONS) -> None:
    if db.pragma("user_version") == len(migrations):
        return
    db.execute("BEGIN IMMEDIATE")
    try:
        version = db.pragma("user_version")
        if version > len(migrations):
            raise Refusal(
                f"This board has schema version {version}, and this Liza knows only up to {len(migrations)}.",
                remedy="upgrade Liza; the board was not changed.",
                code="state_schema",
            )
        for script in migrations[version:]:
            db.execute(script)
        db.pragma("user_version", len(migrations))
    except BaseException:
        if db.in_transaction:
            db.execute("ROLLBACK")
        raise
    db.execute("COMMIT")
