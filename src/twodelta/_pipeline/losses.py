"""Saying, once, what was left behind."""

from collections.abc import Mapping

from twodelta._warn import warn

_MOST_LISTED = 12


def warn_of_losses(losses: Mapping[str, bool], where: str) -> None:
    """`losses` says of each whether the plans mislead without it. In a long list those lead."""
    listed = sorted(losses)
    if len(listed) > _MOST_LISTED:
        listed.sort(key=lambda what: not losses[what])
        listed = [*listed[:_MOST_LISTED], f"{len(listed) - _MOST_LISTED:,} more"]
    if listed:
        warn(f"Left behind on the way to {where}: {'; '.join(listed)}.")
