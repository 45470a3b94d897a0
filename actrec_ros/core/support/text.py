"""Makes text from users and sensors safe to print."""

import re

# C0 and C1 controls, line separators, bidirectional overrides, and undecodable bytes.
_CONTROL_CHARACTERS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)


def escape_control_characters(text: str) -> str:
    r"""Return `text` as one line, with each control character as an escape such as `\x1b`."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)
