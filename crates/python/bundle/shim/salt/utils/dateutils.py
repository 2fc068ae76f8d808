"""Dates, from timestamps."""

from __future__ import annotations

from datetime import datetime, timedelta

total_seconds = timedelta.total_seconds


def date_cast(date: datetime | str | float | None) -> datetime:
    if date is None or isinstance(date, datetime):
        return date or datetime.now()
    try:
        return datetime.fromtimestamp(float(date))
    except (OverflowError, TypeError, ValueError):
        raise RuntimeError(f"Unable to parse {date}") from None


def strftime(date: datetime | str | float | None = None, format: str = "%Y-%m-%d") -> str:
    return f"{date_cast(date):{format}}"
