"""Lists, with python-dateutil, when each rule on standard input begins."""

import datetime
import json
import sys
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

# For a rule that never occurs, dateutil would search until the year 9999.
datetime.MAXYEAR = int(sys.argv[1])


def begins(case):
    start = datetime.datetime.fromisoformat(case["start"]).replace(tzinfo=ZoneInfo(case["zone"]))
    rule = rrulestr(case["rule"], dtstart=start)
    return [int(t.timestamp()) for t in rule if t.year < datetime.MAXYEAR and t.date().isoformat() not in case["except"]]


json.dump([begins(case) for case in json.load(sys.stdin)], sys.stdout)
