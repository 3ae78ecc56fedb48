"""Which form of address a text uses: tu or vous, du or Sie, tú or usted."""

import re
import unicodedata
from typing import NamedTuple


class _Forms(NamedTuple):
    informal: str
    formal: str
    perhaps_formal: str = "(?!)"
    """Words that show the formal address only in a text with no informal one."""


_SIE = "(?:Sie|Ihnen|Ihr|Ihre[mnrs]?)"
_FORMS = {
    "fr": _Forms(
        # "le ton" is a tone, and "un rendez-vous" an appointment.
        r"(?i:tu|te|toi|ta|tes|le tien|la tienne|les tiens|t(?=['’]\w)"
        r"|(?<!\ble )(?<!\bun )(?<!\bdu )(?<!\bce )(?<!\bau )(?<!\bbon )(?<!\bson )"
        r"(?<!\bvotre )(?<!\bnotre )(?<!\bmême )ton)",
        r"(?i:(?<!rendez[- ‑])vous|votre|vos|vôtres?)",
    ),
    "de": _Forms(
        r"(?i:du|dich|dir|dein|deins|deine[mnrs]?)",
        # At the start of a sentence, "Sie" may as well be "she" or "they".
        rf"(?<=[\w,] ){_SIE}",
        _SIE,
    ),
    "es": _Forms(
        r"(?i:tú|tu|tus|te|ti|contigo|tuy[oa]s?)",
        r"(?i:usted)|[UV]d",
        # In Latin America it is the plural of "tú" as well.
        r"(?i:ustedes)|[UV]ds",
    ),
}


def uses_address(text: str, language: str, *, formal: bool) -> bool:
    """Whether the text has that form of address, and not the other."""
    text = unicodedata.normalize("NFC", text)
    forms = _FORMS[language]

    def has(words: str) -> bool:
        return re.search(rf"\b(?:{words})\b", text) is not None

    if formal:
        return (has(forms.formal) or has(forms.perhaps_formal)) and not has(forms.informal)
    return has(forms.informal) and not has(forms.formal)
