"""A Postgres server with pgvector, in a temporary folder, that listens on a Unix socket only.

`PG_CONFIG` names the `pg_config` of the installation to use, if that is not the one on the path.
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def running_postgres():
    pg_config = shutil.which(os.environ.get("PG_CONFIG", "pg_config"))
    programs = pg_config and Path(subprocess.check_output([pg_config, "--bindir"], text=True).strip())
    if not programs or not (programs / "initdb").exists():
        pytest.skip("needs Postgres")
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users

        def run(program, *arguments):
            done = subprocess.run(
                [programs / program, *arguments], user=user, cwd=folder, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        if user:
            shutil.chown(folder, user)
        run("initdb", "--pgdata=data", "--username=test", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8")
        settings = f"-c listen_addresses= -c unix_socket_directories={folder} -c fsync=off"
        run("pg_ctl", "start", "--pgdata=data", "--log=log", f"--options={settings}")
        try:
            psql = ["psql", f"--host={folder}", "--username=test", "--dbname=postgres", "--no-psqlrc", "--command"]
            if "vector" not in run(*psql, "SELECT name FROM pg_available_extensions").split():
                pytest.skip("needs pgvector")
            run(*psql, "CREATE EXTENSION vector")
            yield lambda driver: f"postgresql+{driver}://test@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")
