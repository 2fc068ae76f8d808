"""Digests and base64, by Brine's own `hashutil` and `file`."""

from __future__ import annotations

from salt._support import built_in

base64_b64encode = built_in("hashutil.base64_b64encode")
base64_b64decode = built_in("hashutil.base64_b64decode")
md5_digest = built_in("hashutil.md5_digest")
sha256_digest = built_in("hashutil.sha256_digest")
sha512_digest = built_in("hashutil.sha512_digest")
get_hash = built_in("file.get_hash")
