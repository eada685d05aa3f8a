"""Seeded damage to a file, of the kinds that have made readers fail."""

import re
import zlib

_FIELDS = re.compile(rb"[\w.+-]+")
_WORDS = [b"", b"0", b"-1", b"nan", b"inf", b"1e999", b"1e308", b"1e-320", b"9" * 30, b"9" * 5000]
_WORDS += [b'"', b"#", b"x", b"1,5", b"1 2", b"\0", b"\xff", b"[]", b"null", b"\n"]
_WORDS += [word.encode() for word in ("²", "٣", "½", "ß", "\u2028")]
_INTEGERS = [bytes(4), b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", b"\0\0\x80\x7f"]


def cut(raw, rng):
    return raw[: rng.randrange(len(raw) + 1)]


def byte(raw, rng):
    at = rng.randrange(len(raw) + 1)
    return raw[:at] + rng.randbytes(1) + raw[at + (rng.random() < 0.8) :]


def size(raw, rng):
    """Headers, which hold the sizes, lie at either end."""
    near = rng.randrange(min(len(raw) + 1, rng.choice([32, 320, 2000])))
    at = near if rng.random() < 0.7 else len(raw) - near
    return raw[:at] + rng.choice(_INTEGERS) + raw[at + 4 :]


def field(raw, rng):
    found = rng.choice([*_FIELDS.finditer(raw)] or [re.match(b"", raw)])
    return raw[: found.start()] + rng.choice(_WORDS) + raw[found.end() :]


def column(raw, rng):
    place, word = rng.randrange(6), rng.choice(_WORDS[:9])
    pattern = rb"(?m)^((?:[^\w\n.+-]*+[\w.+-]++){%d}[^\w\n.+-]*+)[-+.\deE]++" % place
    return re.sub(pattern, lambda found: found[1] + word, raw)


def lines(raw, rng):
    """A stretch is lost, repeated or moved."""
    own = raw.split(b"\n")
    start, stop, to = (rng.randrange(len(own) + 1) for _ in range(3))
    moved = own[start : stop if rng.random() < 0.5 else start + 1]
    if rng.random() < 0.7:
        del own[start : start + len(moved)]
    own[to:to] = moved * rng.randrange(2)
    return b"\n".join(own)


KINDS = (cut, byte, size, field, column, lines)


def mutated(raw, kinds, rng):
    for kind in kinds:
        raw = kind(raw, rng)
    if raw.startswith(b"UCDA"):  # or its checksum would hide every other fault
        raw = raw[:-4] + zlib.crc32(raw[:-4], 0xFFFFFFFF).to_bytes(4, "little")
    return raw
