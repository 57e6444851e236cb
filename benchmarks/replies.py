"""Whether reading a reply takes linear time: `python -m benchmarks.replies`.

Each hostile reply repeats a few characters, after each of several beginnings. The last column is
the time for a character of the long reply, over that of the short one. Linear time gives about 1.
"""

import time
from dataclasses import replace

from hsadjudicate.models.replies import is_refusal, read_reply, short_reason
from hsadjudicate.scheme import DEFAULT_SCHEME

SHORT, LONG = 16_000, 1_000_000
SET = replace(DEFAULT_SCHEME, multi=True)
BEGINNINGS = ["", "HATE", "HATE - ", "HATE\nIt ", "HATE\nReason: ", '{"label": "', '{"label": 1']
REPEATED = [
    *'* \n_"{[\\.,1a<',
    *("HATE ", "HATE\n", "not ", "no. ", "the ", "cannot ", "<think>", "</think>"),
    *("Label: ", '"a":', '"a":[', '"a":1', ", the label", "\\boxed{"),
    *('"a":1,', '{"a":"', "I get\n", "Label: HATE\n", "The post. ", "S1,"),
    *("HATE, ", "HATE: no\n", "- HATE\n", '"HATE",', '\\"', "[\n", "not HATE, "),
]


def seconds(repeated: str, length: int) -> float:
    """For the beginning that takes longest."""
    times = []
    for beginning in BEGINNINGS:
        reply = beginning + repeated * (length // len(repeated)) + "x"
        started = time.process_time()
        read_reply(reply, DEFAULT_SCHEME), is_refusal(reply), short_reason(reply)
        read_reply(reply, SET)
        times.append(time.process_time() - started)
    return max(times)


if __name__ == "__main__":
    for repeated in REPEATED:
        short, long = seconds(repeated, SHORT), seconds(repeated, LONG)
        print(f"{repeated!r:16}{short:8.3f} s{long:8.2f} s{long / LONG / (short / SHORT):6.1f}")
