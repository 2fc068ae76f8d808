"""Records the times that croniter and dateutil, which Salt's scheduler asks, give for cron strings and dates.

Run it with Salt 3008's Python. It rewrites `times.jsonl` beside itself.
"""

import importlib
import json
import random
from datetime import datetime
from pathlib import Path

croniter = importlib.import_module("croniter").croniter
dateutil = importlib.import_module("dateutil.parser")

STARTS = [datetime(2027, 1, 31, 23, 59, 59), datetime(2028, 2, 27, 12, 30)]

CRONS = """
* * * * *|*/15 * * * *|0 3 * * *|30 2 * * 1-5|0 0 1 1 *|0 0 29 2 *|0 0 30 2 *|0 9-17/2 * * MON-fri|0 0 * * 7
0 0 * * 5-7|0 0 * * 0-7|0 0 * * sat-sun|0 0 * * fri-mon|0 22-2 * * *|0 0 1 nov-feb *|5/20 * * * *|0 0 13 * 5
0 0 */2 * 1|0 0 1 * */2|0 0 1-31 * 1|0 0 1 * 0-6|0 0 L * *|0 0 1,l * *|0 0 25-l * *|0 0 * * 5#2|0 0 * * L5
0 0 * * mon#1,fri#3|0 0 * * 1-5#1|0 0 15W * *|0 0 1w * *|0 0 31w * *|0 0 ? * 1|0 0 1 * ?|* * * * * */20
0 0 1 1 * 30 2030|0 0 1 1 * 0 2020|0 0 1 6 * 0 2030-2040/5|@hourly|@daily|@midnight|@weekly|@monthly|@yearly
@annually|@reboot|* * * *|60 * * * *|* 24 * * *|* * 0 * *|* * * 13 *|* * * * 8|*/0 * * * *|? * * * *|a * * * *
-1 * * * *|1,,2 * * * *|0 0 * * 1#6|0 0 * * 1,2#1|0 0 1w,2 * *|5-5 * * * *|0 0 * * */3|0 0 1 */5 *|0 0 * * 1/2
0 0 1-7 * 1#1|0 0 10 * 1#1|50-10/7 * * * *|59/2 * * * *|0 0 * * 7#1|0 0 *,5 * 1
"""

DATES = """
5:00pm|5pm|5 PM|5:30:15 am|12am|12pm|12:30am|17:00|00:00|17:00:05.25|13pm|0am|5 a.m.|5p|24:00|17:60|17h30|17h
Monday 5:00pm|mon 5pm|5pm Monday|Sunday|Tuesday at 3:00pm|Thu, 17:00|Wednesday 3am|Saturday 00:00
2030-01-02|2030-01-02T15:04|2030-01-02T15:04:05|2030-01-02 3:04pm|2030-1-2 15:04:05|2030/01/02 15:04|20300102
20300102T150405|20300102T1504|2030-01-02T15|01/02/2030|13/02/2030 5pm|12/31/2015 11:59pm|1/2/30
31.12.2030 18:00
1-2-2030|2030-02-30|2030-13-01|12/25|12/25 8am|2030-06|Dec 25|December 25th 8am|25 Dec 2030
Dec 25, 2030 8:00 AM
25th of December|1st 3am|15 3am|March|March 5pm|Feb 29 5pm|Sept 3 2030|March 2030|25-Dec-2030 18:00|2030
Mon Jan 7 2030 5pm|Fri Jan 7 2030|Monday March 5pm|teatime|tomorrow|noon|5pm 6pm|every Monday|Tues 5pm|
"""


def listed(text: str) -> list[str]:
    return text.strip("\n").replace("\n", "|").split("|")


def random_cron(rng: random.Random) -> str:
    def item(low: int, high: int) -> str:
        first, last = sorted(rng.sample(range(low, high + 1), 2))
        step = rng.randint(2, 9)
        return rng.choice([f"{first}", f"{first}-{last}", f"*/{step}", f"{first}-{last}/{step}"])

    def field(low: int, high: int) -> str:
        return ",".join(item(low, high) for _ in range(rng.randint(0, 2))) or "*"

    return " ".join(field(*bounds) for bounds in [(0, 59), (0, 23), (1, 28), (1, 12), (0, 6)])


def cron_times(text: str, start: datetime) -> list[str]:
    times = []
    try:
        series = croniter(text, start)
        for _ in range(4):
            times.append(series.get_next(datetime).isoformat())
    except ValueError:
        pass
    return times


def date_times(text: str, start: datetime) -> list[str]:
    try:
        today = start.replace(hour=0, minute=0, second=0)
        return [dateutil.parse(text, default=today).replace(microsecond=0).isoformat()]
    except ValueError:
        return []


def main() -> None:
    rng = random.Random(7)
    crons = listed(CRONS) + [random_cron(rng) for _ in range(60)]
    rows = [["cron", text, start.isoformat(), cron_times(text, start)] for text in crons for start in STARTS]
    rows += [
        ["date", text, start.isoformat(), date_times(text, start)]
        for text in listed(DATES)
        for start in STARTS
    ]
    Path(__file__).with_name("times.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
