"""Users' SQL, as a sandbox runs it: JSON in, JSON out, and no Django.

DuckDB's own limits don't cover everything: one huge string is neither counted nor interrupted.
"""

import json
from functools import cache
from typing import TYPE_CHECKING, Any

from workflows.sources import limits
from workflows.sources.sql.literals import identifier, literal
from workflows.sources.sql.values import plain

if TYPE_CHECKING:
    import duckdb


def connect(zone: str = "UTC", paths: tuple[str, ...] = ()) -> "duckdb.DuckDBPyConnection":
    import duckdb

    db = duckdb.connect(
        config={
            # One thread gives the same row order and the same float sums every time.
            "threads": 1,
            "memory_limit": f"{limits.QUERY_MEMORY_BYTES}B",
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    db.execute(
        f"""SET enable_progress_bar = false; SET TimeZone = {literal(zone)};
        SET allowed_paths = [{", ".join(map(literal, paths))}];
        SET enable_external_access = false; SET lock_configuration = true"""
    )
    return db


_parser = cache(connect)


def parse(sql: str) -> dict[str, Any]:
    db = _parser()
    if [statement.type.name for statement in db.extract_statements(sql)] != ["SELECT"]:
        return {"refused": "not_one_select"}
    tree = json.loads(db.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
    return {"refused": "not_one_select"} if tree["error"] else {"tree": tree["statements"][0]["node"]}


def run(sql: str, params: Any, tables: dict[str, str], zone: str, max_rows: int) -> dict[str, Any]:
    with connect(zone, tuple(tables.values())) as db:
        for name, path in tables.items():
            db.execute(f"CREATE VIEW {identifier(name)} AS FROM read_parquet({literal(path)})")
        description = db.execute(sql, params).description
        columns, types = [each[0] for each in description], [str(each[1]) for each in description]
        if "TIMESTAMP WITH TIME ZONE" in types:  # DuckDB can't hand these to Python without a library we don't need.
            types = [kind.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMP") for kind in types]
            casts = ", ".join(f"#{number}::{kind}" for number, kind in enumerate(types, 1))
            [(bare,)] = db.cursor().execute("SELECT json_deserialize_sql(json_serialize_sql(?))", [sql]).fetchall()
            db.execute(f"SELECT {casts} FROM ({bare})", params)
        rows: list[Any] = []
        size = 0
        while (row := db.fetchone()) is not None:
            values = plain(row)
            size += len(str(values))
            if len(rows) == max_rows or size > limits.RESULT_BYTES:
                break
            rows.append(values)
        return {"columns": columns, "types": types, "rows": rows, "truncated": row is not None}


def answer(asked: str) -> str:
    import duckdb

    request = json.loads(asked)
    try:
        return json.dumps(run(**request) if "tables" in request else parse(request["sql"]), ensure_ascii=False)
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.Error, RecursionError, OverflowError) as error:
        return json.dumps({"error": str(error)[:2000]})
