import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import psycopg
import pytest
import redis

from ablatio.embedded.servers import programs
from ablatio.embedded.servers.daemons import Postgres, Redis
from ablatio.embedded.servers.lifetime import servers
from ablatio.errors import Unavailable

COMMAND = """
import sys, time, pathlib, psycopg
from ablatio.embedded.servers.lifetime import servers
with servers(None, None, pathlib.Path(sys.argv[1])) as urls:
    try:
        print(urls.database, flush=True)
        time.sleep(120)
    finally:
        psycopg.connect(urls.database).execute("select 1")
        print("stored")
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    return closed / "a hôme"


@pytest.fixture
def command(home):
    with ExitStack() as stack:

        def start():
            process = subprocess.Popen(
                [sys.executable, "-c", COMMAND, home],
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
                # A suite that runs in the background inherits an ignored SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        yield start


def daemons(home):
    return Postgres(home / "postgres"), Redis(home / "redis")


def listening(home):
    with socket.socket() as first, socket.socket() as second:
        return [
            probe.connect_ex(("127.0.0.1", daemon.port)) == 0
            for probe, daemon in zip((first, second), daemons(home), strict=True)
        ]


def sql(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_commands_that_start_together_share_servers_until_the_last_leaves(home, command):
    first, second, last = commands = [command() for _ in range(3)]
    assert len({process.stdout.readline() for process in commands}) == 1
    for process in (first, second):
        process.terminate()
        process.wait()
    assert listening(home) == [True, True]
    last.terminate()
    last.wait()
    assert listening(home) == [False, False]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_stops_the_servers_after_the_command(home, command, how):
    process = command()
    process.stdout.readline()
    os.killpg(process.pid, how)
    assert process.communicate()[0] == "stored\n"
    assert listening(home) == [False, False]


def test_the_servers_do_not_outlive_a_killed_command(home, command):
    process = command()
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 60
    while any(listening(home)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert listening(home) == [False, False]


def test_data_survives_a_stop_and_a_crash(home):
    with servers(None, None, home) as before:
        sql(before.database, "create table kept as select 'ünï 🚲' as answer")
    with servers(None, None, home) as urls:
        sql(urls.database, "insert into kept values ('second')")
        for daemon in daemons(home):
            daemon.kill()
    with servers(None, None, home) as after:
        assert after == before
        assert sql(after.database, "table kept") == [("ünï 🚲",), ("second",)]


def test_a_recorded_process_id_that_went_to_another_program_is_left_alone(home):
    with servers(None, None, home):
        pass
    with subprocess.Popen(["sleep", "60"]) as stranger:
        (home / "postgres/data/postmaster.pid").write_text(f"{stranger.pid}\n")
        (home / "postgres/server.json").write_text(f'{{"pid": {stranger.pid}, "port": 0}}')
        Postgres(home / "postgres").stop()
        with servers(None, None, home) as urls:
            assert sql(urls.database, "select 1") == [(1,)]
        assert stranger.poll() is None
        stranger.kill()


def test_a_port_that_was_taken_meanwhile_is_given_up(home):
    with servers(None, None, home) as before:
        port = Redis(home / "redis").port
    with socket.create_server(("127.0.0.1", port)), servers(None, None, home) as after:
        assert after.redis != before.redis
        assert redis.from_url(after.redis).ping()


def test_the_servers_are_private(home):
    with servers(None, None, home):
        postgres, queue = daemons(home)
        with pytest.raises(psycopg.OperationalError, match="password"):
            sql(postgres.url.replace(postgres.password, "wrong"), "select 1")
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", queue.port, retry=None).ping()
        assert sql(postgres.url, "show listen_addresses") == [("127.0.0.1",)]
        assert redis.from_url(queue.url).config_get("bind") == {"bind": "127.0.0.1"}
        for daemon in (postgres, queue):
            process = psutil.Process(daemon.pid)
            assert process.uids().effective != 0
            assert daemon.password not in " ".join(process.cmdline())
            assert (daemon.folder / "password").stat().st_mode & 0o777 == 0o600


def test_only_the_missing_server_is_started(tmp_path):
    with servers("postgresql://mine", "redis://mine", tmp_path) as urls:
        assert (urls.database, urls.redis) == ("postgresql://mine", "redis://mine")
        assert not any(tmp_path.iterdir())
    with servers("postgresql://mine", None, tmp_path) as urls:
        assert redis.from_url(urls.redis).ping()
        assert not (tmp_path / "postgres").exists()


def test_data_of_a_version_that_cannot_be_had_is_explained_and_kept(tmp_path, monkeypatch):
    def offline(package):
        raise Unavailable(f"can't install {package}.")

    monkeypatch.setattr(programs, "install", offline)
    version = tmp_path / "postgres/data/PG_VERSION"
    version.parent.mkdir(parents=True)
    version.write_text("99\n")
    with (
        pytest.raises(Unavailable, match=r"only Postgres 99 .*postgresql=99.*ABLATIO_HOME"),
        servers(None, None, tmp_path),
    ):
        pass
    assert version.read_text() == "99\n"


def test_a_home_that_is_no_folder_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Unavailable, match="ABLATIO_HOME"), servers(None, None, tmp_path / "file"):
        pass
