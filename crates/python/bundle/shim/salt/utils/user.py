"""Accounts."""

from __future__ import annotations

import grp
import os
import pwd

from salt._support import built_in


def get_user() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


def get_uid(user: str | None = None) -> int | None:
    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


def get_gid(group: str | None = None) -> int | None:
    try:
        return os.getegid() if group is None else grp.getgrnam(group).gr_gid
    except KeyError:
        return None


def get_default_group(user: str) -> str:
    return grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name


def get_group_list(user: str, include_default: bool = True) -> list[str]:
    if get_uid(user) is None:
        return []
    groups = set(built_in("user.list_groups")(user))
    return sorted(groups if include_default else groups - {get_default_group(user)})


def get_gid_list(user: str, include_default: bool = True) -> list[int]:
    return sorted(grp.getgrnam(group).gr_gid for group in get_group_list(user, include_default))
