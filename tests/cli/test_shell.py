"""Drives the shell through a pseudo-terminal."""

import ctypes
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import unicodedata
from pathlib import Path

import pytest
from harness import PROGRAM

WIDTH = 60
ENDLESS = "FROM range(100000000000) WHERE id % 7 = 8;"


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


class Shell:
    def __init__(self, folder):
        self.terminal, inside = pty.openpty()
        fcntl.ioctl(inside, termios.TIOCSWINSZ, struct.pack("4H", 24, WIDTH, 0, 0))
        self.process = subprocess.Popen(
            [PROGRAM, "sql"],
            cwd=folder,
            env={"HOME": str(folder), "TERM": "xterm"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), inside),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(inside)
        self.type("")

    def type(self, keys, until=r"\nparka\S*> $"):
        """Returns what appears, up to the pattern."""
        os.write(self.terminal, keys.encode())
        seen = b""
        while not re.search(until, seen.decode(errors="replace")):
            assert select.select([self.terminal], [], [], 60)[0], seen
            seen = re.sub(rb"\x1b\[\?2004[hl]", b"", seen + os.read(self.terminal, 65536))
        # A key that comes before the editor has the terminal again would be the kernel's.
        while seen.endswith(b"> ") and termios.tcgetattr(self.terminal)[3] & termios.ICANON:
            select.select([], [], [], 0.005)
        return seen.decode().replace("\r\n", "\n")


@pytest.fixture
def shell(parka):
    parka.sql(
        """CREATE TABLE places USING hudi TBLPROPERTIES (primaryKey='id')
           AS SELECT 1 AS id, '東京' AS city_name, repeat('長い', 40) AS note
           UNION ALL SELECT 20, 'Oslo', 'x'"""
    )
    running = Shell(parka.folder)
    yield running
    running.process.kill()
    running.process.wait()


def test_a_statement_may_take_several_lines(shell):
    shell.type("SELECT 'a;\n", until="-> $")
    shell.type("b' AS text -- ;\n", until="-> $")
    assert re.search(r"\na;\\nb\n\(1 row in \d+\.\d+ s\)", shell.type(";\n"))


def test_tables_fit_the_terminal(shell):
    lines = shell.type("SELECT * FROM places ORDER BY id;\n").splitlines()
    header, _, first, second, left_out = lines[1:6]
    assert max(map(width_of, lines)) <= WIDTH
    assert header.split()[-3:] == ["id", "city_name", "note"] and first.endswith("…")
    assert width_of(first[: first.index("長")]) == second.rindex("x") == header.index("note")
    assert "more columns: _hoodie" in left_out


def test_tables_and_columns_are_completed(shell):
    assert "Oslo" in shell.type("sel\t  fr\t pla\t WHERE id = 20;\x01" + "\x06" * 7 + "city\t\n")
    assert "hudi_query  hudi_query_timeline" in shell.type("hudi_query\t", until="timeline")


def test_a_pasted_tab_stays_a_tab(shell):
    pasted = "\x1b[200~SELECT id\tFROM places WHERE \"a\tb\" = 'a\\tb';\x1b[201~\n"
    assert "2 rows in" in shell.type(pasted)


def test_history_outlasts_the_shell(shell, parka):
    shell.type("SELECT 6 *\n", until="-> $")
    shell.type("7 AS answer;\n")
    os.write(shell.terminal, b"\x04")
    assert shell.process.wait(60) == 0
    again = Shell(parka.folder)
    assert "42" in again.type("\x1b[A\n")
    os.write(again.terminal, b"exit\n")
    assert again.process.wait(60) == 0


def test_history_has_no_secrets(shell, parka):
    shell.type("SET 'a.key.that.nobody.knows' = 'hush';\n")
    shell.type("SELECT 42;\n")
    history = (parka.folder / ".parka_history").read_text()
    assert "42" in history and "hush" not in history


def test_ctrl_c_cancels_the_statement_alone(shell):
    shell.type("CREATE TEMPORARY VIEW kept AS SELECT 'still here' AS v;\n")
    for statement in ("SELECT count(*) ", "INSERT INTO places (id) SELECT id "):
        shell.type(statement + ENDLESS + "\n", until=r"querying \[#* *\] \d+%")
        assert "cancelled" in shell.type("\x03")
    shell.type("SELECT half a line", until="line")
    shell.type("\x03")
    assert "^" in shell.type("SELECT nope FROM kept;\n")
    assert "still here" in shell.type("SELECT v FROM kept;\n")
    assert "2 rows in" in shell.type("SELECT id FROM places;\n")


def test_ctrl_c_is_noticed_though_it_interrupts_no_read(shell):
    shell.type("SELECT count(*) FROM places;\n")
    shell.type("SELECT half a line", until="line")
    pid = shell.process.pid
    # The allocator's thread blocks every signal.
    worker = next(
        int(task.name)
        for task in Path(f"/proc/{pid}/task").iterdir()
        if task.name != str(pid) and "SigBlk:\t" + "0" * 16 in (task / "status").read_text()
    )
    assert ctypes.CDLL(None).tgkill(pid, worker, signal.SIGINT) == 0
    shell.type("")
    assert "42" in shell.type("SELECT 6 * 7;\n")


def test_sigterm_ends_it(shell):
    shell.process.send_signal(signal.SIGTERM)
    assert shell.process.wait(60) == 1
