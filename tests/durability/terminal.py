"""The review screen in a real pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time

import pyte

NOT_KEYS = [
    "\x1b[<35;112;21M",  # The mouse moves,
    "\x1b[<35;-1;21M",
    "\x1b[MC12",  # also in its oldest form.
    "\x1b[>41;330;0c",  # Device attributes.
    "\x1b[?62;1;22c",
    "\x1b[13;21R",  # The cursor's position.
    "\x1b[49;1R",
    "\x1b[?2027;2$y",  # Modes and sizes.
    "\x1b[8;31;123t",
    "\x1b[?31u",
    "\x1b]11;rgb:1212/3131/2323\x07",  # OSC, DCS and APC.
    "\x1b]52;c;12u3\x1b\\",
    "\x1bP>|term(321)\x1b\\",
    "\x1b_Gi=31;OK\x1b\\",
    "\x1b[2^",  # Keys that Textual does not know.
    "\x1b[49~",
    "\x1b[49;1:3u",
    "\x1b[99999999999u",
    "\x1b[" + "1;2;3;" * 7 + "z",
]
"""What a terminal may send that is no key of ours."""


class Terminal:
    def __init__(self, *arguments, columns=140, rows=40):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self._screen = pyte.Screen(columns, rows)
        self._unseen = []
        self._stream = pyte.ByteStream(self._screen)
        size = {"COLUMNS": str(columns), "LINES": str(rows)}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "hsadjudicate", *map(str, arguments)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env={**os.environ, **size, "TERM": "xterm-256color", "PYTHONUTF8": "1"},
            start_new_session=True,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def text(self):
        # pyte's own `display` fails where half of a wide character was written over.
        screen, columns = self._screen, range(self._screen.columns)
        rows = (screen.buffer[line] for line in range(screen.lines))
        return "\n".join("".join([row[at].data for at in columns]) for row in rows)

    def hang_up(self):
        """Close the terminal. It is not the program's controlling one, so no signal is sent."""
        os.close(self._master)
        self._master = os.open(os.devnull, os.O_RDONLY)

    def type(self, keys):
        os.write(self._master, keys.encode(errors="surrogateescape"))

    def pause(self, seconds):
        """Wait, taking output meanwhile so that the program is never held up by it."""
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._master], [], [], left)[0]:
                try:
                    self._unseen.append(os.read(self._master, 1 << 20))
                except OSError:  # The program has ended.
                    return

    def hold(self, key, delay, rate, repeats=15):
        """Send what a keyboard does while a key is down, and then let go."""
        for seconds in [delay, *[1 / rate] * (repeats - 1), 0.3]:
            self.type(key)
            self.pause(seconds)

    def read(self, silence):
        """Take output until there has been none for `silence` seconds. Gives the last byte's time.

        Emulating the screen is slow, so it is left until the reading is over.
        """
        chunks, self._unseen = self._unseen, []
        last = time.perf_counter() if chunks else None
        while select.select([self._master], [], [], silence)[0]:
            try:
                chunks.append(os.read(self._master, 1 << 20))
            except OSError:  # The program has ended.
                break
            last = time.perf_counter()
        self._stream.feed(b"".join(chunks))
        return last

    def wait_for(self, text, silence=0.02, patience=120):
        """The time at which the output that brought this text to the screen was complete."""
        deadline, arrived = time.perf_counter() + patience, None
        while text not in self.text:
            while (arrived := self.read(silence)) is None:
                if time.perf_counter() > deadline or self.process.poll() is not None:
                    raise TimeoutError(f"{text!r} never appeared on:\n{self.text}")
        return arrived
