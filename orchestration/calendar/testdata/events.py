"""Prints the events of the calendar on standard input as JSON, as icalendar reads them."""

import json
import sys

import icalendar

calendar = icalendar.Calendar.from_ical(sys.stdin.buffer.read())
events = []
for event in calendar.subcomponents:
    assert event.name == "VEVENT" and not event.errors and not event.subcomponents, event
    events.append({
        name: value.dt.isoformat() if name.startswith("DT") else str(value)
        for name, value in event.items()
    })
json.dump(events, sys.stdout)
