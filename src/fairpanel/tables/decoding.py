"""The one place where a user's bytes become text."""

from charset_normalizer import from_bytes

from fairpanel.errors import InputError

WINDOWS = "cp1252"
NOT_TEXT = "the text is not UTF-8, UTF-16 or Windows-1252 throughout. Save it as UTF-8."


def encoding_of(content: bytes, source: object) -> str:
    """That of the byte-order mark, or else UTF-8 if it fits, or else Windows-1252."""
    # An empty chunk turns off judging by looks, under which "Zürich,€5" in UTF-8 passes for Windows-1252.
    match = from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "utf_32", WINDOWS], steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{source}: {NOT_TEXT}")
    return match.encoding


def decode(content: bytes, source: object) -> str:
    """The text, without its byte-order mark."""
    return content.decode(encoding_of(content, source)).removeprefix("\ufeff")
