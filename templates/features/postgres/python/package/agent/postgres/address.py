"""Reads the store's URL. No error here repeats it, as it may hold a password."""

import re
import ssl
from typing import NamedTuple

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

MALFORMED = (
    "its URL is malformed: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, "
    "and percent-encode any of @ / ? # % in the password"
)


class Address(NamedTuple):
    parameters: dict[str, str]
    # The host and port, for messages.
    server: str


def parse_address(text: str) -> Address:
    # Otherwise a part of the password would be taken for the host or the database.
    if re.search("://.*[@/?#].*@", text):
        raise ValueError(MALFORMED)
    try:
        parameters = {name: str(it) for name, it in conninfo_to_dict(text).items()}
    except (ProgrammingError, UnicodeError):
        raise ValueError(MALFORMED) from None

    if parameters.get("sslmode") == "allow":
        parameters["sslmode"] = "prefer"
    roots = parameters.get("sslrootcert", "system")
    if parameters.get("sslmode") == "verify-full" and roots == "system":
        # The library's own copy of OpenSSL may not know where the system keeps them.
        parameters["sslrootcert"] = ssl.get_default_verify_paths().cafile or roots
    server = f"{parameters.get('host', '')}:{parameters.get('port', 5432)}"
    return Address(parameters, server)
