import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from inference.whole_files import whole, write_whole


def test_threads_that_write_one_file_leave_one_s_whole_text(tmp_path):
    halfway = threading.Barrier(2)

    def write(letter):
        with whole(tmp_path / "file") as part, part.open("a") as file:
            print(letter, end="", file=file, flush=True)
            halfway.wait(10)
            print(letter, end="", file=file)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, "ab"))
    assert [path.read_text() for path in tmp_path.iterdir()] in (["aa"], ["bb"])


def test_another_machine_s_part_stays_until_it_is_a_day_old(tmp_path, monkeypatch):
    with whole(tmp_path / "file") as part:
        part.write_text("first")
        monkeypatch.setattr(socket, "gethostname", lambda: "another machine")
        write_whole(tmp_path / "file", "second")
        assert part.read_text() == "first"
    part.touch()
    os.utime(part, (0, 0))
    write_whole(tmp_path / "file", "third")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["third"]
