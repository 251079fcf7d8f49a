"""A SELECT on a real PostgreSQL, MariaDB or SQLite is a linked table."""

import io
import json
import socket
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psycopg
import pymysql
import pytest
import trustme
from django.core.management import CommandError, call_command
from django.db import connection

from approvals import ActionStep, Email
from approvals.testing import approve, run
from tests.support.servers import MariaDB, Postgres, free_port
from tests.support.sources import carry_out, rows
from workflows import Step, Workflow, query
from workflows.sources import library, limits
from workflows.sources.databases import address, snapshot
from workflows.sources.lookups.queries import run_query
from workflows.sources.models import Source
from workflows.support.refusals import Invalid
from workflows.testing import drain

pytestmark = pytest.mark.once

PASSWORD = "s3cr/t@pa:ss#wörd"
STOCK = "SELECT item, boxes FROM stock"


@dataclass
class Database:
    # As an account that only reads, and as one that may do anything.
    url: str
    powerful_url: str
    execute: Callable[[str], list]

    def restock(self):
        self.execute("DROP TABLE IF EXISTS stock")
        self.execute("CREATE TABLE stock (item VARCHAR(20), boxes INT)")
        self.execute("INSERT INTO stock VALUES ('Tea', 5), ('Oil', 7), ('Total', 12)")
        return self


def executing(connect):
    def execute(sql):
        with closing(connect()) as link, closing(link.cursor()) as cursor:
            cursor.execute(sql)
            return [list(row) for row in cursor.fetchall()] if cursor.description else []

    return execute


@pytest.fixture(scope="module")
def postgres():
    server = Postgres(durable=False)
    rules = Path(server.folder, "data/pg_hba.conf")
    rules.write_text("host all reader 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
    execute = executing(lambda: psycopg.connect(server.url, autocommit=True))
    server.start()
    execute(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
    yield Database(
        server.url.replace("//postgres@", f"//reader:{quote(PASSWORD, safe='')}@"), server.url, execute
    ).restock()
    server.remove()


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return folder / "ca.pem"


@pytest.fixture(scope="module")
def mysql(authority):
    server = MariaDB(authority.with_name("server.pem")).start()
    root = {"host": "127.0.0.1", "port": server.port, "user": "root", "autocommit": True, "ssl_disabled": True}
    executing(lambda: pymysql.connect(**root))("CREATE DATABASE shop CHARACTER SET utf8mb4")
    execute = executing(lambda: pymysql.connect(**root, database="shop", sql_mode=""))
    execute(f"GRANT SELECT ON shop.* TO reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
    place = f"127.0.0.1:{server.port}/shop"
    yield Database(f"mysql://reader:{PASSWORD}@{place}", f"mysql://root@{place}", execute).restock()
    server.remove()


@pytest.fixture
def sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("company") / "my shop.db"
    execute = executing(lambda: sqlite3.connect(path, isolation_level=None))
    return Database(f"sqlite:///{path}", f"sqlite:///{path}", execute).restock()


@pytest.fixture(params=["postgres", "mysql", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def add(db):
    def add(url, sql=STOCK):
        origin = library.link_of(url, select=sql)
        source = Source.objects.first() or library.create(None, "t", origin, everyone=True)
        trial = carry_out(library.replace(None, source, origin))
        assert trial.status == "completed", trial.error
        return Source.objects.get()

    return add


@pytest.fixture
def take(tmp_path):
    """Fetch in this process, which is quicker, and give the table."""

    def take(url, sql=STOCK):
        selection = snapshot.fetch(address.parse(url), sql, tmp_path / "rows", 20)
        snapshot.write_snapshot(tmp_path / "rows", selection, tmp_path / "snapshot")
        return snapshot.read_snapshot(tmp_path / "snapshot", tmp_path)

    return take


TYPED = {
    "postgres": "code TEXT, price NUMERIC(20, 2), day DATE, paid BOOL, at TIMESTAMPTZ, n INT",
    "mysql": "code TEXT, price DECIMAL(20, 2), day DATE, paid BOOL, at TIMESTAMP NULL, n INT",
    "sqlite": "code TEXT, price DECIMAL(20, 2), day DATE, paid BOOLEAN, at TIMESTAMP, n INT",
}


def test_the_databases_own_types_are_kept(database, add, requester):
    scheme = database.url.partition(":")[0]
    moment = "FROM_UNIXTIME(1798759800)" if scheme == "mysql" else "'2027-01-01 01:30:00+02:00'"
    database.execute(f"CREATE TABLE typed ({TYPED[scheme]})")
    database.execute(
        f"""INSERT INTO typed VALUES ('007', 0.10, '2027-01-02', TRUE, {moment}, 45321),
        ('', 1234567890123.45, NULL, FALSE, NULL, 45333), (NULL, NULL, NULL, NULL, NULL, NULL),
        (' 茶,"1"\r\n', 0.20, NULL, NULL, NULL, 90654)"""
    )
    source = add(database.url, "SELECT * FROM typed -- 100%")
    requester.time_zone = "Asia/Taipei"

    types = [column.type for column in source.current.tables.get().columns]
    assert types == ["VARCHAR", "DECIMAL(38,2)", "DATE", "BOOLEAN", "TIMESTAMP", "BIGINT"]
    assert rows("FROM t", requester) == [
        ["007", 0.1, "2027-01-02", True, "2027-01-01T07:30:00", 45321],
        ["", 1234567890123.45, None, False, None, 45333],
        [None] * 6,
        [' 茶,"1"\r\n', 0.2, None, None, None, 90654],
    ]
    assert rows("SELECT (sum(price) * 100001)::TEXT FROM t") == [["123458023580265123.75"]]
    assert source.current.notes == []


@pytest.mark.parametrize(
    ("server", "sql", "value"),
    [
        ("postgres", "SELECT 'NaN'::numeric AS x", "NaN"),
        ("postgres", "SELECT 1e40::numeric AS x", f"{10**40}"),
        ("mysql", "SELECT CAST('0000-00-00' AS DATE) AS x", "0000-00-00"),
        ("sqlite", "SELECT boxes FROM stock", "many"),
    ],
)
def test_a_value_that_its_type_has_no_room_for_makes_the_column_text_with_a_warning(request, take, server, sql, value):
    database = request.getfixturevalue(server)
    if server == "sqlite":
        database.execute("INSERT INTO stock VALUES ('Rice', 'many')")
    table = take(database.url, sql)
    assert (table.columns[0].type, table.notes[0].code, table.notes[0].values) == (
        "VARCHAR",
        "kept_as_text",
        {"value": value},
    )


def test_an_empty_result_keeps_its_types(database, take):
    table = take(database.url, f"WITH none AS ({STOCK} WHERE boxes < 0) SELECT * FROM none")
    assert (table.rows, [column.type for column in table.columns], table.notes) == (0, ["VARCHAR", "BIGINT"], [])


WRITES = {
    "postgres": [
        "SELECT 1; COMMIT; BEGIN READ WRITE; DELETE FROM stock; COMMIT",
        "WITH gone AS (DELETE FROM stock RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copied FROM stock",
        "SELECT emptied()",
    ],
    "mysql": [
        "SELECT 1; DELETE FROM stock",
        "TRUNCATE stock",
        "SET STATEMENT tx_read_only = 0 FOR DELETE FROM stock",
        "SELECT * FROM stock INTO OUTFILE '{file}'",
        "SELECT * FROM stock /*! INTO OUTFILE '{file}' */",
        "SELECT 1) INTO OUTFILE '{file}' -- ",
        "SELECT emptied()",
    ],
    "sqlite": [
        "SELECT 1; DELETE FROM stock",
        "WITH x AS (SELECT 1) DELETE FROM stock",
        "VACUUM INTO '{file}'",
        "ATTACH '{file}' AS other",
    ],
}
EMPTIED = {
    "postgres": "CREATE FUNCTION emptied() RETURNS int AS 'DELETE FROM stock RETURNING 1' LANGUAGE sql",
    "mysql": "CREATE FUNCTION emptied() RETURNS INT BEGIN DELETE FROM stock; RETURN 1; END",
    "sqlite": "SELECT 1",
}


def test_nothing_is_written_even_by_an_account_that_could(database, take, tmp_path):
    scheme = database.url.partition(":")[0]
    database.execute(EMPTIED[scheme])
    for sql in WRITES[scheme]:
        with pytest.raises(
            Invalid, match="syntax" if scheme == "mysql" and sql.startswith("SELECT 1") else "only reads"
        ):
            take(database.powerful_url, sql.format(file=tmp_path / "written"))
    assert (database.execute("SELECT count(*) FROM stock"), (tmp_path / "written").exists()) == ([[3]], False)


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_an_account_that_could_write_is_pointed_out_but_casts_no_doubt_on_results(request, add, server):
    source = add(request.getfixturevalue(server).powerful_url)
    assert [note.code for note in source.current.notes] == ["account_may_write"]
    assert "doubts" not in run_query(None, "FROM t", warn=pytest.fail).result


def test_bad_sql_and_twin_columns_are_refused_with_their_cause(database, take):
    with pytest.raises(Invalid, match=r"could not run the SELECT.*colour"):
        take(database.url, "SELECT colour FROM stock")
    with pytest.raises(Invalid, match="Several columns are called “item”"):
        take(database.url, 'SELECT item, boxes AS "Item" FROM stock')


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_a_wrong_password_and_a_missing_server_are_told_apart(request, take, server):
    with pytest.raises(Invalid, match=r"Could not connect.*(authentication failed|Access denied)") as refusal:
        take(request.getfixturevalue(server).url.replace("s3cr", "wr0ng"))
    assert "wr0ng" not in str(refusal.value)
    with pytest.raises(Invalid, match=r"Could not connect.*refused"):
        take(f"{server}://reader@127.0.0.1:{free_port()}/shop")


def test_tls_is_insisted_on_and_verified_when_the_url_says_so(mysql, postgres, authority, take):
    assert take(f"{mysql.url}?sslmode=verify-full&sslrootcert={authority}").rows == 3
    with pytest.raises(Invalid, match="certificate verify failed"):
        take(f"{mysql.url}?sslmode=verify-full")
    with pytest.raises(Invalid, match="SSL was required"):
        take(f"{postgres.url}?sslmode=require")


def test_a_result_past_the_limit_is_refused(database, take, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 1)
    with pytest.raises(Invalid, match="may have 1 rows"):
        take(database.url)


def test_a_server_that_never_answers_is_given_up_on(db, monkeypatch):
    monkeypatch.setattr(limits, "FETCH_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        origin = library.link_of(f"mysql://reader@127.0.0.1:{silent.getsockname()[1]}/shop", select=STOCK)
        trial = carry_out(library.replace(None, library.create(None, "t", origin), origin))
    assert "did not finish within 1 seconds" in trial.error


@pytest.mark.parametrize(
    ("server", "sql"),
    [("postgres", "SELECT pg_sleep(9)"), ("mysql", "SELECT count(*) FROM seq_1_to_9000000000 WHERE seq % 7 = 9")],
)
def test_the_server_stops_a_slow_select_itself(request, tmp_path, server, sql):
    with pytest.raises(Invalid, match=r"timeout|max_statement_time"):
        snapshot.fetch(address.parse(request.getfixturevalue(server).url), sql, tmp_path / "snapshot", 0.2)


def test_it_is_fetched_again_by_age_and_only_a_change_makes_a_version(sqlite, add):
    source = add(sqlite.url)
    library.set_max_age(None, source, 0)
    assert (rows("SELECT sum(boxes) FROM t"), Source.objects.get().current.number) == ([[24]], 1)

    sqlite.execute("UPDATE stock SET boxes = 1")
    assert (rows("SELECT sum(boxes) FROM t"), Source.objects.get().current.number) == ([[3]], 2)

    library.set_max_age(None, source, 60)
    sqlite.execute("DROP TABLE stock")
    assert rows("SELECT sum(boxes) FROM t") == [[3]]


@pytest.mark.parametrize(("boxes", "sent"), [(5, 1), (6, 0)])
def test_a_change_before_sending_holds_the_action(sqlite, add, requester, boxes, sent):
    def count(state):
        state.result = query(state, "SELECT boxes FROM t WHERE item = 'Tea'").result["rows"]
        sqlite.execute(f"UPDATE stock SET boxes = {boxes}")

    def draft(state):
        return Email(to=["supplier@example.com"], subject="Tea", body=f"We have {state.result}.")

    add(sqlite.url)
    workflow = Workflow("order", [Step("count", count), ActionStep("send", draft)])
    trial = run(workflow, user=requester, decisions={"send": [approve()]})
    assert (len(trial.effects), trial.status) == (sent, "completed" if sent else "waiting")


def stored_text():
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return str([(cursor.execute(f'SELECT * FROM "{table}"'), cursor.fetchall())[1] for table in tables])


def test_the_password_is_kept_encrypted_and_never_shown(postgres, admin, client_for, api_for, caplog):
    client, api = client_for(admin), api_for(admin)
    refused = client.post("/sources/", {"name": "t", "link": postgres.url, "select": "DELETE FROM stock"})
    as_a_link = client.post("/sources/", {"name": "t", "link": postgres.url})
    assert ("only reads" in refused.text, "needs a SELECT" in as_a_link.text) == (True, True)

    added = api.client.post("/api/v1/sources", {"name": "t", "link": postgres.url, "select": STOCK}).json()
    drain()
    url = Source.objects.get().get_absolute_url()
    page = client.get(url)
    client.post(f"{url}replace/", {"link": page.context["database_form"]["link"].value(), "select": "SELECT 1 AS n"})
    drain()
    assert rows("FROM t") == [[1]]

    shown = [refused, as_a_link, page, api.get(f"/sources/{added['id']}"), api.get(f"/runs/{added['run']}")]
    assert "s3cr" not in "".join(each.text for each in shown) + caplog.text + stored_text()


def test_the_stored_password_is_not_sent_to_another_address(postgres, add):
    source = add(postgres.url)
    elsewhere = library.link_of(f"postgres://reader@127.0.0.1:{free_port()}/postgres", select=STOCK)
    assert library.replace(None, source, elsewhere).encrypted_password == ""


def test_only_an_admin_gives_a_select(sqlite, add_source, requester, client_for, api_for):
    fields, client = {"name": "t", "link": sqlite.url, "select": STOCK}, client_for(requester)
    own = add_source("own.csv", "n\n1\n", owner=requester).public_id
    for route in ("/sources/", f"/sources/{own}/replace/"):
        assert client.post(route, fields).status_code == 403
        assert api_for(requester).client.post(f"/api/v1{route[:-1]}", fields).status_code == 403
    assert "from a database" not in client.get("/sources/").text


def test_columns_can_be_kept_private_but_not_corrected(sqlite, add, admin, requester, client_for):
    source = add(sqlite.url)
    client_for(admin).post(f"{source.get_absolute_url()}correct/", {"version": 1, "private_0": "on"})
    assert rows("FROM t", for_claude=True) == [[5], [7], [12]]
    assert "FROM stock" not in client_for(requester).get(source.get_absolute_url()).text
    with pytest.raises(Invalid, match="Change the SELECT"):
        library.correct(None, source, "", {"totals": "drop"})


def test_countersigns_own_files_are_refused_however_they_are_named(sqlite, add, settings, tmp_path_factory):
    own = Path(settings.COUNTERSIGN_HOME) / "own.db"
    own.parent.mkdir(exist_ok=True)
    own.touch()
    (link := tmp_path_factory.mktemp("elsewhere") / "link.db").symlink_to(own)
    for path in (own, link):
        with pytest.raises(Invalid, match="Countersign's own"):
            add(f"sqlite:///{path}")

    added = Path(address.parse(add(sqlite.url).link).database)
    added.unlink()
    added.symlink_to(own)
    assert "Countersign's own" in carry_out(library.refresh(None, Source.objects.get())).error


@pytest.mark.parametrize(
    "url",
    [
        "postgres://reader:s3cr@host",
        "postgres://reader@host/shop?password=s3cr",
        "postgres://reader:s3cr@host:99999/shop",
        "postgres:reader:s3cr@host/shop",
        "oracle://reader:s3cr@host/shop",
        "sqlite://s3cr",
    ],
)
def test_a_url_that_makes_no_sense_is_refused_without_being_quoted(url):
    with pytest.raises(Invalid, match="URL") as refusal:
        library.link_of(url, select=STOCK)
    assert "s3cr" not in str(refusal.value)


@pytest.mark.django_db(transaction=True)
def test_the_command_adds_one_and_a_failure_leaves_nothing(mysql):
    def sources(*arguments):
        call_command("sources", *arguments, "--json", stdout=(said := io.StringIO()))
        return json.loads(said.getvalue())

    with pytest.raises(CommandError, match="Access denied"):
        sources("add", mysql.url.replace("s3cr", "wr0ng"), "--name", "t", "--select", STOCK)
    assert not Source.objects.exists()

    sources("add", mysql.url, "--name", "t", "--select", f"{STOCK} ORDER BY boxes DESC;", "--max-age", "5")
    assert sources("query", "FROM t")["rows"] == [["Total", 12], ["Oil", 7], ["Tea", 5]]
    assert Source.objects.get().max_age_minutes == 5
