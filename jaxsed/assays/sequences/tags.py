"""Where a construct's purification tag ends."""

import re

#: Cleavage sites, with the residues that the usual vectors leave behind: TEV, 3C (and the
#: paper's variant), thrombin, enterokinase, factor Xa.
_SITE = r"ENLYFQ(?:SNA|[GS])?|LE(?:VLF|AQT)Q(?:GP(?:L?GS)?)?|LVPRGSH?|DDDDK|IEGR"
_LEADING = re.compile(rf"^(?:.{{0,25}}?H{{5,}}(?:.{{0,25}}?(?:{_SITE}))?|GPGS)")
_TRAILING = re.compile(rf"(?:(?:{_SITE}).{{0,12}}?|(?:KL)?(?:AAA)?LE)?H{{5,}}.{{0,3}}$")


def tag_lengths(letters: str, tag: str) -> tuple[int, int]:
    """Residues of tag at the N and at the C terminus. ``tag`` is as in the settings."""
    if tag == "auto":
        leading = _LEADING.match(letters)
        start = leading.end() if leading else 0
        trailing = _TRAILING.search(letters, max(0, len(letters) - 50))
        end = len(trailing[0]) if trailing else 0
        if start + end < len(letters):
            return start, end
        return (0, end) if end < len(letters) else (0, 0)  # a peptide: both found the same tag
    if tag == "none":
        return 0, 0
    if tag.isdigit():
        found = int(tag), 0
    elif letters.startswith(tag) or letters.endswith(tag):
        found = (len(tag), 0) if letters.startswith(tag) else (0, len(tag))
    else:
        raise ValueError(
            f"neither starts nor ends with the tag {tag}. Give the sequence as it was expressed, "
            "tag included"
        )
    if sum(found) >= len(letters):
        raise ValueError(f"is no longer than its tag of {sum(found)} residues. Correct the tag")
    return found
