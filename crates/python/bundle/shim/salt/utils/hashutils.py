"""Digests and base64, by Brine's own `hashutil` and `file`."""

from __future__ import annotations

from salt._support import built_in, jinja_filter

base64_b64encode = built_in("hashutil.base64_b64encode")
base64_b64decode = built_in("hashutil.base64_b64decode")
md5_digest = built_in("hashutil.md5_digest")
sha256_digest = built_in("hashutil.sha256_digest")
sha512_digest = built_in("hashutil.sha512_digest")
get_hash = built_in("file.get_hash")
base64_encodestring = built_in("hashutil.base64_encodestring")
base64_decodestring = built_in("hashutil.base64_decodestring")
hmac_signature = built_in("hashutil.hmac_signature")
hmac_compute = built_in("hashutil.hmac_compute")
sha1_digest = jinja_filter("sha1")


def random_hash(size: int = 9999999999, hash_type: str | None = None) -> str:
    return str(jinja_filter("random_hash")(size, hash_type or "md5"))
