"""Passwords."""

from __future__ import annotations

import secrets
import string

from salt._support import built_in

USUAL_CLASSES = {
    "lowercase": True,
    "uppercase": True,
    "digits": True,
    "punctuation": True,
    "whitespace": False,
}


def secure_password(
    length: int = 20, use_random: bool = True, chars: str | None = None, **classes: bool
) -> str:
    wanted = [name for name, is_wanted in {**USUAL_CLASSES, **classes}.items() if is_wanted]
    alphabet = "".join(getattr(string, "ascii_" + name if "case" in name else name) for name in wanted)
    return "".join(secrets.choice(chars or alphabet) for _ in range(int(length)))


def gen_hash(crypt_salt: str | None = None, password: str | None = None, algorithm: str | None = None) -> str:
    password = secure_password() if password is None else password
    return str(built_in("random.shadow_hash")(crypt_salt, password, algorithm or "sha512"))
