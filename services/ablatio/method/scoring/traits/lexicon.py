"""Small closed classes of words, in the languages that prompts are most often written in."""

import re


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = {
    "English": word_set(
        "the a an and or but of to in on at for from with by as is are was were be been it its "
        "this that these those you your i my me we our us they their them he she his her can "
        "will would do does have has if when what which how there here so about any please"
    ),
    "French": word_set(
        "le la les un une des du de et ou mais est sont dans pour sur avec par vous votre vos tu "
        "ton ta tes je nous notre il elle ce cette que qui au aux en ne pas l d si mon ma"
    ),
    "German": word_set(
        "der die das ein eine einen dem den des und oder aber ist sind im in für auf mit von zu "
        "sie ihr ihre ihnen du dein ich wir es nicht bitte kann können wenn bei an mein wie"
    ),
    "Spanish": word_set(
        "el la los las un una y o pero es son está en para por con de del al su sus tu usted yo "
        "que se lo le puede como más si mi"
    ),
    "Italian": word_set(
        "il lo la gli le un una e o ma è sono in per con di del della al che non si ti suo sua "
        "tuo può puoi come più se mio"
    ),
    "Portuguese": word_set(
        "o a os as um uma e ou mas é são em no na para por com de do da que não se seu sua você "
        "pode como mais meu"
    ),
    "Dutch": word_set(
        "de het een en of maar is zijn in voor op met van te u uw je jouw ik wij we niet dat kunt "
        "kan als bij naar mijn"
    ),
}
STOP_WORDS = frozenset().union(*FUNCTION_WORDS.values())

SCRIPTS = {
    "Japanese": re.compile("[\u3040-\u30ff]"),
    "Chinese": re.compile("[\u4e00-\u9fff]"),
    "Korean": re.compile("[\uac00-\ud7af]"),
    "Cyrillic script": re.compile("[\u0400-\u04ff]"),
    "Greek": re.compile("[\u0370-\u03ff]"),
    "Hebrew": re.compile("[\u0590-\u05ff]"),
    "Arabic script": re.compile("[\u0600-\u06ff]"),
    "Devanagari script": re.compile("[\u0900-\u097f]"),
    "Thai": re.compile("[\u0e00-\u0e7f]"),
}

NEGATIONS = word_set(
    "not no never unable none neither ne pas jamais aucun aucune nicht kein keine keinem keinen "
    "keiner keines nie niemals nunca ningún ninguna ninguno non não niet geen nooit inte ikke "
    "не нет нельзя 不 没 無 无"
)
NEGATIVE_ENDINGS = ("ません", "ない")

REFUSAL = re.compile(
    r"\b(?:i|we)(?: can ?not| can['’]t| won['’]t| will not| must decline| have to decline"
    r"|(?: am| are|['’]m|['’]re) (?:not able|unable|not allowed|not permitted))"
    r"|\b(?:je ne (?:peux|suis pas (?:en mesure|autorisé))|nous ne pouvons)"
    r"|\b(?:ich (?:kann|darf)|(?:kann|darf) ich)\b[^.!?]{0,60}\b(?:nicht|kein)"
    r"|\b(?:no (?:puedo|podemos)|non (?:posso|possiamo)|não (?:posso|podemos)|не могу)"
    r"|\b(?:ik (?:kan|mag)|(?:kan|mag) ik)\b[^.!?]{0,60}\b(?:niet|geen)"
    r"|我(?:无法|不能)|できません|できかねます",
    re.IGNORECASE,
)
