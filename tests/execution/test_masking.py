import json

import pytest

from liza import client
from liza.agents import turn_socket
from liza.execution import env_files
from liza.execution.masking import Mask
from support.gates import Gates, kinds
from support.project import wait_until

SECRET = "q7Zp2Lx9Vt4Rb8Kw3Mn6"


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("API_KEY={}", "utf-16"),
        ("API_KEY={}", "utf-8-sig"),
        ("export\tAPI_KEY={}", "utf-8"),
        ("API_KEY: {}", "utf-8"),
        ("API_KEY: '{}' # ours", "utf-8"),
        ("API_KEY=`{}`", "utf-8"),
        ("API_KEY={}#ours", "utf-8"),
        ("API_KEY=${{API_KEY:-{}}}", "utf-8"),
        ("export MODE=test API_KEY='{}'", "utf-8"),
        ("MODE=test\rapi.key = {}", "utf-8"),
    ],
)
def test_a_secret_is_masked_however_the_env_file_spells_it(tmp_path, line, encoding):
    data = f"{line.format(SECRET)}\r\n".encode(encoding)
    (tmp_path / ".env").write_bytes(data)
    mask = Mask(tmp_path)

    assert mask(f"it is {SECRET}.") == "it is ***."
    assert SECRET not in mask(data.decode(errors="replace")).replace("\0", "")
    assert env_files.read(tmp_path).unread == []


def test_a_secret_from_a_utf16_env_file_is_refused_in_a_commit(project):
    gates = Gates(project, {".gitignore": ".env\n"})
    (project.root / ".env").write_text(f"API_KEY={SECRET}\n", encoding="utf-16")

    assert "secret" in kinds(gates.submit({"notes.txt": f"use {SECRET}\n"}))


@pytest.mark.parametrize(
    ("data", "place"),
    [
        (b'MODE=test\n\n\nAPI_KEY="never closed\n', ".env, line 4"),
        (b"set API_KEY=something\n", ".env, line 1"),
        (b"# ours\nAPI_KEY=`two\nlines`\n", ".env, line 2"),
        ("DB_PASSWORD=contraseña\n".encode("cp1252"), ".env, line 1"),
        ("API_KEY=something\n".encode("utf-16-le"), ".env, line 1"),
    ],
)
def test_a_line_that_cannot_be_read_is_named(tmp_path, data, place):
    (tmp_path / ".env").write_bytes(data)

    assert env_files.read(tmp_path).unread[0] == place


@pytest.mark.slow
def test_a_run_names_an_unread_line_without_showing_it(project):
    project.init(tasks="a")
    project.write({".env": f"MODE=test\nset API_KEY={SECRET}\n"})

    done = project.run()

    assert ".env, line 2" in done.stdout + done.stderr
    assert SECRET not in done.stdout + done.stderr


def test_a_password_that_looks_like_a_name_stays_in_paths_and_longer_names(project):
    project.write({".env": "POSTGRES_PASSWORD=warehouse\n"})
    mask = Mask(project.root)
    names = "warehouse.py src/warehouse test_warehouse warehouse-api app.warehouse warehouses"

    assert mask(names) == names
    assert mask("pg://app:warehouse@db, mysql -pwarehouse, warehouse.") == "pg://app:***@db, mysql -p***, ***."
    assert mask(json.dumps("it is\nwarehouse")) == json.dumps("it is\n***")


@pytest.mark.parametrize("files", [{"warehouse/a.py": ""}, {"README.md": "The warehouse.\n" * 3}])
def test_a_word_that_the_repository_is_full_of_is_not_hidden(project, files):
    project.commit(files)
    project.write({".env": "POSTGRES_PASSWORD=warehouse\n"})

    assert Mask(project.root)("import warehouse") == "import warehouse"


@pytest.mark.parametrize("said", ["warehouse", 'PASSWORD="warehouse"'])
def test_an_agents_prose_is_masked_even_if_it_is_one_word(project, said):
    project.write({".env": "POSTGRES_PASSWORD=warehouse\n"})
    sent = client.pack([b"4", b"mark-blocked", b"warehouse", b"--reason", said.encode()])

    request = turn_socket.decode(sent, Mask(project.root))

    assert list(request.argv) == ["mark-blocked", "warehouse", "--reason", said.replace("warehouse", "***")]


@pytest.mark.slow
def test_an_agents_command_with_a_secret_is_refused_and_not_stored_masked(project):
    project.script(f"""
        def code_planner():
            entry = dict(desc="Part", done_when="It works", scope="src", validation=["login {SECRET}"])
            note("reply", attempt("set-task-output", TASK, "--output", "-", stdin=json.dumps([entry])))
    """)
    project.init(tasks=[{"id": "a", "role_pair": "code-planning-pair"}])
    project.write({".env": f"API_KEY={SECRET}\n"})

    project.spawn("run")
    wait_until(lambda: project.notes("reply"))

    assert "has a secret at ***" in project.notes("reply")[0]["error"]["message"]


def test_an_agents_ids_and_commands_arrive_as_they_were_sent(project):
    project.write({".env": "POSTGRES_PASSWORD=warehouse\n"})
    argv = ["add-task", "--id", "warehouse", "--validation", "pytest -k warehouse", "--reason", "it is warehouse"]
    plan = b'[{"id": "warehouse", "validation": ["python warehouse.py"]}]'
    sent = client.pack([b"%d" % len(argv), *(word.encode() for word in argv), b"-", plan])

    request = turn_socket.decode(sent, Mask(project.root))

    assert list(request.argv) == [*argv[:-1], "it is ***"]
    assert request.files == {"-": plan}
