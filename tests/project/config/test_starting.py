"""What a command says when it can't start, and how it prepares a new data folder."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from project import VERSION, cli
from project.config import environment
from tests.support.servers import free_port


def complaint(stack, *arguments, **env):
    done = stack.manage(*arguments, check=False, **env)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_commands_that_start_together_on_a_new_folder_all_succeed(new_stack):
    stack = new_stack(empty=True)

    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda name: stack.manage("users", "add", name, "--role", "member"), "abc"))

    assert sorted(stack.sql("SELECT username FROM accounts_user")) == [("a",), ("b",), ("c",)]
    assert stack.home.stat().st_mode & 0o077 == (stack.home / "signing.key").stat().st_mode & 0o077 == 0


@pytest.mark.once
def test_the_bare_command_introduces_countersign_and_not_django(stack):
    said = stack.manage().stdout

    assert "Run everything" in said
    assert "startproject" not in said
    assert stack.manage("--version").stdout == f"Countersign {VERSION}\n"


@pytest.mark.once
def test_a_dot_env_file_is_read_as_notepad_saves_it(stack):
    (stack.folder / ".env").write_bytes("\ufeffCOUNTERSIGN_LEASE_SECONDS = soon\r\n".encode())

    assert complaint(stack, "up").startswith("COUNTERSIGN_LEASE_SECONDS must be a number")


def test_windows_is_pointed_to_wsl(capsys, monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")

    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "inside WSL" in capsys.readouterr().err


@pytest.mark.once
def test_a_bad_sender_stops_the_start(stack):
    assert complaint(stack, "up", "--port", stack.port, EMAIL_FROM="Operations").startswith("EMAIL_FROM must be")


@pytest.mark.once
def test_an_unreachable_database_is_named_without_its_password(stack):
    said = complaint(stack, "up", DATABASE_URL=f"postgres://app:hunter2@127.0.0.1:{free_port()}/app")

    assert "DATABASE_URL" in said
    assert "hunter2" not in said


@pytest.mark.once
def test_a_workflow_module_that_fails_to_load_is_named(stack):
    stack.write_workflows("import no_such_library")

    said = complaint(stack, "up", "--port", stack.port)

    assert "my_flows" in said
    assert "no_such_library" in said


@pytest.mark.parametrize("name", ["workflows", "calendar"])
@pytest.mark.once
def test_a_module_with_a_taken_name_is_told_to_change_it(stack, name):
    stack.write_workflows("", name)

    assert f"{name}.py shadows" in complaint(stack, "up", "--port", stack.port)


@pytest.mark.parametrize(
    ("read", "value"),
    [
        (environment.url, "example.com"),
        (environment.url, "https://user:hunter2@example.com:port"),
        (lambda name: environment.site_url(name, ""), "https://example.com/countersign"),
        (environment.redis_url, "rediss://:hunter2@localhost?ssl_cert_reqs=REQUIRED"),
        (lambda name: environment.number(name, 1, least=1, most=9), "nan"),
        (lambda name: environment.folder(name, ""), __file__),
        (lambda name: environment.database(name, ""), "mysql://user:hunter2@localhost/app"),
        (lambda name: environment.database(name, ""), "postgres://user:hunter2#@localhost/app"),
        (lambda name: environment.database(name, ""), "hunter2"),
    ],
)
def test_a_bad_setting_is_named_and_its_secret_is_not(monkeypatch, read, value):
    monkeypatch.setenv("SOME_SETTING", value)

    with pytest.raises(environment.BadSetting, match=r"^SOME_SETTING") as refusal:
        read("SOME_SETTING")

    assert "hunter2" not in str(refusal.value)
