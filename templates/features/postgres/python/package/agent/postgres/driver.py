"""One connection to PostgreSQL, which is made again whenever it is lost."""

import re
from collections.abc import Sequence
from itertools import count

import psycopg
from psycopg.conninfo import make_conninfo

from ..store.database import Access, Row, Value
from . import sql
from .address import parse_address

# A server that is gone is given up after half a minute. The URL can say otherwise.
PATIENCE = {
    "connect_timeout": "10",
    "tcp_user_timeout": "30000",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
}


class Postgres:
    may_block = True
    now = sql.NOW

    def __init__(self, url: str) -> None:
        self._address = parse_address(url)
        self._connection: psycopg.Connection[Row] | None = None

    def begin(self, access: Access) -> None:
        """Every commit is durable: a holder goes on from what it has written."""
        script = sql.BEGIN_READ if access == "read" else sql.BEGIN_WRITE
        try:
            self.query(script, ())
        except (psycopg.Error, ConnectionError):
            # The server may have restarted since the last transaction.
            self._connect()
            self.query(script, ())

    def query(self, sql: str, values: Sequence[Value]) -> Sequence[Row]:
        """Any failure drops the connection, and with it the transaction."""
        if self._connection is None:
            raise ConnectionError("there is no connection")
        numbers = count(1)
        numbered = re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
        try:
            cursor = self._connection.execute(numbered, list(map(_to_sql, values)))
            return cursor.fetchall() if cursor.description else []
        except psycopg.Error:
            self.close()
            raise

    def has_table(self, name: str) -> bool:
        return bool(self.query(sql.HAS_TABLE, [name]))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def _connect(self) -> None:
        parameters, server = self._address
        try:
            self._connection = psycopg.connect(
                make_conninfo(**PATIENCE | parameters),
                autocommit=True,
                cursor_factory=psycopg.RawCursor,
                # Named statements would not survive a connection pooler.
                prepare_threshold=None,
            )
        except psycopg.Error as error:
            why = f"cannot connect to PostgreSQL at {server}: {error}"
            raise ConnectionError(why) from None


def _to_sql(value: Value) -> Value:
    # PostgreSQL's text cannot hold NUL. Content is stored as JSON, which escapes it.
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value
