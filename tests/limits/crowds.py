"""Many minions, at little cost."""

import base64
import random
import subprocess

from .box import Box

# What stands around the modulus of a 2,048-bit public key.
KEY_START = bytes.fromhex("30820122300d06092a864886f70d01010105000382010f003082010a0282010100")
KEY_END = bytes.fromhex("0203010001")


def write_keys(box: Box, folder: str, count: int) -> Box:
    for n in range(count):
        modulus = (random.Random(n).getrandbits(2048) | 1 << 2047 | 1).to_bytes(256)
        body = base64.encodebytes(KEY_START + modulus + KEY_END).decode()
        box.write(
            f"/etc/salt/pki/master/{folder}/m{n}",
            f"-----BEGIN PUBLIC KEY-----\n{body}-----END PUBLIC KEY-----\n",
        )
    return box


def private_key() -> bytes:
    return subprocess.check_output(["openssl", "genrsa", "-traditional", "2048"], stderr=subprocess.DEVNULL)


def start_swarm(box: Box, count: int) -> Box:
    """One key serves them all, since making keys would be most of the work."""
    key = private_key()
    box.write_all({f"/etc/salt/pki/minion/m{n}/minion.pem": key for n in range(count)})
    return box.start("swarm", "--count", count, "--prefix", "m")
