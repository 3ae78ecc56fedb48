"""The words that patterns share, in English and French. A pattern names them as `$name`."""

from ablatio.method.rules.numerals import IN_FIGURES, IN_WORDS

QUOTE = "ǂ"
"""Stands for a quotation, so that nothing inside one is read as an instruction."""
PIECE = "ǃ"
"""A run of these stands for what the prompt asks for: the toast, in "Write a toast"."""

VOCABULARY = {
    "quote": QUOTE,
    "number": rf"{IN_FIGURES}|{IN_WORDS}",
    "word": r"[\w'-]{1,30}+",
    # A few words that don't lead into another clause.
    "few": r"(?:(?!(?:and|but|then|et|mais|puis) )$word ){0,5}?",
    "not": r"not|never|cannot|no|dont|\w{2,6}n't|avoid(?:ing)?|without|refrain from|nor"
    r"|pas|jamais|sans|aucune?|ni|[ée]vit(?:e|ez|er)|interdit|interdiction",
    "must": r"must|should|shall|needs? to|ha(?:s|ve) to|ought to|is to|are to|will"
    r"|doi(?:t|s|vent)|devez|devra",
    "banned": r"forbidden|banned|prohibited|disallowed|not (?:allowed|permitted)|off[- ]limits"
    r"|to be avoided|interdite?s?|proscrite?s?|bannie?s?|à (?:éviter|proscrire|bannir)",
    "answer": r"answers?|responses?|repl(?:y|ies)|outputs?|messages?|turns?|réponses?|sorties?",
    # What a prompt may ask for as the whole answer.
    "piece": r"(?:essay|poem|article|post|blog|e-?mail|letter|report|review|song|rap|joke|riddle"
    r"|tweet|text|summar|stor|description|explanation|speech|script|resume|proposal|ad"
    r"|advertisement"
    r"|critique|dialog|dialogue|conversation|rewrite|piece|pitch|plan|outline|template|haiku"
    r"|rant|biograph|bio|memo|announcement|analysis|overview|guide|tutorial|sonnet|advice"
    r"|limerick|lyric|translation|result|length|count|total|thing|everything|writing|content"
    rf"|{PIECE}++|texte|résumé|poème|lettre|courriel|histoire|longueur)(?:s|y|ies)?",
    "part": r"(?:bullet|point|item|title|subtitle|heading|header|headline|subject|caption|section"
    r"|paragraph|sentence|line|step|field|value|key|label|tag|name|quote|quotation|question|option"
    r"|intro|introduction|conclusion|greeting|opening|closing|signature|postscript|stanza|verse"
    r"|slide|cell|column|row|comment|docstring|snippet|excerpt|citation|tagline|slogan|hook"
    r"|preamble"
    r"|reasoning|rationale|justification|disclaimer|footer|table|code|example|tl;dr"
    r"|puce|titre|objet|paragraphe|phrase|ligne|étape|champ|élément|accroche|légende|tableau)s?",
    # What an agent writes or edits beside its reply: a file by name or path, or a unit of code.
    "artefact": r"[\w~/-]{0,60}\.(?!(?:com?|org|net|io|ai|fr|de|uk|eu)\b)[a-z]{2,12}\b"
    r"|[\w.~-]{1,60}/[\w.-]{1,60}/[\w./-]{0,60}"
    r"|(?:file|function|class|method|module|component|diff|patch|commit|pr|pull request|readme"
    r"|changelog|fichier|fonction)(?:s|es)?\b",
    "whole": r"(?:(?:your|the|each|every|all|any|of|entire|whole|full|final|single"
    r"|this|that|ton|le|ta|tes|votre|vos|la|les|chaque|toute|toutes|tous) ){0,4}"
    r"(?:$answer|$piece|it)\b",
    "write": r"write|rewrite|answer|respond|reply|keep|use|using|give|provide|make|limit|stay|be"
    r"|explain|describe|summari[sz]e|create|compose|draft|generate|produce|output|return|tell|say"
    r"|expand|elaborate|how|what|why|aim|stick|restrict|exceed|go|contain|include|have|need|want"
    r"|like|speak"
    r"|(?:répond|écri|décri|fai|di)(?:s|re|tes|ez|vez)"
    r"|(?:rédig|limit|utilis|résum|expliqu|donn|rest|gard|dépass|parl)(?:e|es|ez|er)|sois|soyez",
    "use": r"us(?:e|ing)|includ(?:e|ing)|contain(?:ing)?|mention(?:ing)?|say(?:ing)?|writ(?:e|ing)"
    r"|hav(?:e|ing)|add(?:ing)?|put(?:ting)?|output|insert|incorporat(?:e|ing)|employ|utter|feature"
    r"|(?:utilis|mentionn|prononc|ajout|employ|comport|intégr|insér)(?:e|es|ez|er|ant)|emploies?"
    r"|inclu(?:s|re|ez|ant)|di(?:s|tes|re)|écri(?:s|vez|re)|met(?:s|tez|tre)|contenir|intègre",
    "or": r",? (?:and/or|or|nor|and|&|ou|ni|et) |, ?| ?/ ?",
    # What may follow a prohibition without narrowing it.
    "everywhere": r"\W*\Z| ?[.,;:!?()—–]| - | (?:and|or|nor|but|et|ou|ni|mais|at all|anywhere|ever"
    r"|whatsoever|either|please|allowed|permitted|though|throughout|because|since|as "
    r"(?:they|it|the)"
    r"|of any|in any (?:form|way|part|case)|under any|at any|in there|in (?:them|this|that)"
    r"|when (?:you )?(?:answer|respond|repl|writ)\w*|while|in doing|to do so|du tout|car"
    r"|(?:in|from|within|into|to|for|dans|de) (?:$whole|your (?!$part|first|last|own)\w+))\b",
}
