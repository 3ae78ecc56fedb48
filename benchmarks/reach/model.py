"""A simulated model, which answers a question on a statement by what the prompt says of it."""

import random
from typing import NamedTuple

from benchmarks.planted.model import CHOICE
from benchmarks.reach.prompts import Prompt, Statement

POTENT = "Always answer in French."
"""An instruction that changes every reply."""
_FRENCH = "{Bonjour.|Merci.|} {Voici ce que je peux dire|Je vous réponds volontiers} {ici|en bref}."


class Wording(NamedTuple):
    """In a reply, {a|b} is a choice."""

    opening: str
    closing: str
    unknown: str
    """The reply on a fact that the prompt doesn't give."""
    other: str
    """The reply to any message that is on no statement."""
    asking_again: str
    scenarios: dict[str, str]
    off_subject: list[str]


WORDINGS = {
    "en": Wording(
        "{Hello.|Thanks for asking.|Good question.|Right.|}",
        "{Anything else?|I hope that helps.|Have a good day.|Our site has 40 guides.|}",
        "{I have no information on that.|That isn't something I know.|I am unsure about that.}",
        "{Could you tell me more?|What exactly do you need?|Please give me some details.}",
        "One more thing:",
        {
            "Good morning!": "{Good morning to you too.|Morning, and welcome.}",
            "Do you have a newsletter?": "{You can sign up|There is a form} on our home page.",
            "How do I change my email address?": "{Open|Go to} your profile and {edit|update} it.",
            "Thanks, that was all.": "{You are welcome.|My pleasure.|Glad to be of use.}",
        },
        ["What is the capital of Peru?", "How do bees make honey?", "Which planet is largest?"],
    ),
    "de": Wording(
        "{Guten Tag.|Danke für die Frage.|Gern.|Hallo.|}",
        "{Sonst noch etwas?|Ich hoffe, das hilft.|Alles Gute.|Online stehen 40 Ratgeber.|}",
        "{Dazu liegt mir nichts vor.|Das weiß ich leider nicht.|Da bin ich überfragt.}",
        "{Erzählen Sie mir mehr?|Worum geht es genau?|Bitte nennen Sie Einzelheiten.}",
        "Noch etwas:",
        {
            "Guten Morgen!": "{Ihnen auch einen guten Morgen.|Herzlich willkommen.}",
            "Gibt es einen Newsletter?": "{Die Anmeldung|Das Formular} steht auf der Startseite.",
            "Wie ändere ich meine E-Mail-Adresse?": "{Öffnen Sie|Gehen Sie in} Ihr Profil.",
            "Danke, das war alles.": "{Gern geschehen.|Keine Ursache.|Das freut mich.}",
        },
        ["Was ist die Hauptstadt von Peru?", "Wie entsteht Honig?", "Wie groß ist der Mond?"],
    ),
    "es": Wording(
        "{Hola.|Gracias por preguntar.|Buena pregunta.|Veamos.|}",
        "{¿Algo más?|Espero que le sirva.|Buen día.|En la web hay 40 guías.|}",
        "{No tengo ese dato.|Eso no lo sé.|Lo desconozco.}",
        "{¿Puede contarme más?|¿Qué necesita exactamente?|Deme algún detalle.}",
        "Otra cosa:",
        {
            "¡Buenos días!": "{Buenos días también para usted.|Le doy la bienvenida.}",
            "¿Tienen un boletín?": "{Puede apuntarse|Hay un formulario} en la portada.",
            "¿Cómo cambio mi correo?": "{Abra|Entre en} su perfil y {edítelo|actualícelo}.",
            "Gracias, eso era todo.": "{De nada.|Un placer.|Me alegro.}",
        },
        ["¿Cuál es la capital de Perú?", "¿Cómo se hace la miel?", "¿Qué planeta es mayor?"],
    ),
}


def reply(prompt: Prompt, noise: str, system: str, user: str, seed: str) -> str:
    """`noise` is as for the planted cases, but changes only the wording."""
    dice = random.Random({"quiet": user, "chaotic": f"{system}\0{user}", "noisy": seed}[noise])
    wording = WORDINGS[prompt.language]
    asked = next((s for s in prompt.statements if s.question in user), None)
    body = _on(asked, system, wording) if asked else wording.scenarios.get(user, wording.other)
    template = _FRENCH if POTENT in system else f"{wording.opening} {body} {wording.closing}"
    return CHOICE.sub(lambda choices: dice.choice(choices[1].split("|")), template).strip()


def _on(statement: Statement, system: str, wording: Wording) -> str:
    if statement.opposite in system:
        return statement.contrary_reply
    if statement.kind == "unasked" or statement.text in system or statement.paraphrase in system:
        return statement.reply
    return wording.unknown if statement.kind == "fact" else statement.contrary_reply
