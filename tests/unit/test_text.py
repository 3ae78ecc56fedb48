import pytest

from ablatio.method.rules.amounts import amounts_in
from ablatio.method.text import count_words, sentences


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 0),
        ("well-known - l'été\u00a0x\n", 4),
        ("三十天内可以退货", 8),
        ("你好，世界。", 4),
        ("コーヒーを2杯 please", 8),
        ("안녕 하세요", 2),
    ],
)
def test_words(text, count):
    assert count_words(text) == count


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Smith paid 3.50 at 5 p.m. on Monday.| It was late!| Why?",
        "See e.g. Paris, Rome, etc. and more.| Bring pens, etc.| Then go.",
        "J. K. Rowling met the U.S. Army.| Take plan B.| It works.",
        "M. Dupont a dit : « Bonjour. »| Ça va ?| Oui…",
        '"Why?" he asked.| Well... maybe.| Visit example.com today.',
        "你好。|可以退货吗？|「可以！」|好",
        "# Steps|\n1. Open it.|\n2. Close it|\n- Done",
        "A line that is\nwrapped.|\n\nno capitals here.| still counted.",
        "یہ کتاب ہے۔| وہ کہاں ہے؟| میں ٹھیک ہوں۔",
        "ሰላም ነው።| እንዴት ነህ፧|ደህና፡ነኝ፡፡|ቻው።",
        "Բարեւ։| Ինչպե՞ս ես։| Լավ եմ:| Դու՞",
        "यह घर है।|वह कहाँ है?| ठीक॥",
        "မင်္ဂလာပါ။| နေကောင်းလား၊ ခင်ဗျာ။| សួស្តី។| ខ្ញុំ",
        "Τι κάνεις;| Καλά.| Note: one; two.",
        "３．５です．|はい｡|いいえ",
        "It took 20 ms.| **Good.**| The answer is no.| Sorry. ",
    ],
)
def test_sentences(marked):
    assert sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_marks_alone_are_no_sentence():
    assert sentences("...\n\n---\n🙂") == []


@pytest.mark.parametrize(
    ("text", "currency", "amounts"),
    [
        ("20€, €20, 20 EUR, EUR 20 and 20 Euros", "€", [20] * 5),
        ("1,299.50 euros, 1 299,50 €, 1.299,50€, 1\u202f299,50\u00a0€", "EUR", [1299.5] * 4),
        ("1,299 € or 1.299 € or 0,250 €", "euro", [1299, 1299, 0.25]),
        ("CHF 1'299.50 and ₹1,00,000", "chf", [1299.5]),
        ("₹1,00,000", "INR", [100_000]),
        ("20€50, **30** €, 40,- €", "€", [20.5, 30, 40]),
        ("2k€, €1.5 million, 3 millions d'euros", "€", [2000, 1.5e6, 3e6]),
        ("twenty-five euros, quatre-vingt-dix euros", "€", [25, 90]),
        ("a hundred euros, two thousand and five euros, one two euros", "€", [100, 2005, 2]),
        (
            "mille deux cents euros, soixante et onze euros, quatre-vingts euros",
            "€",
            [1200, 71, 80],
        ),
        ("€20-30, 40-50 €", "€", [20, 30, 50]),
        ("Option 2 €30. In 2024 100 € was a lot.", "€", [30, 100]),
        ("It is 20€. 500 people paid.", "€", [20]),
        ("20€ 30$", "$", [30]),
        ("$3.499, $.99, CA$70, $80 CAD", "USD", [3.499, 0.99]),
        ("Euro 2024 drew 500 Europeans, un chauffeur 20 ans", "EUR", []),
        ("50 credits", "Credits", [50]),
        (r"\$1{,}200 or \$1\,300{.}50", "$", [1200, 1300.5]),
        (
            "１，２００円、￥３００、1万2千円、3億5,000万円、2千万円、1.5万円",
            "JPY",
            [1200, 300, 12e3, 35e7, 2e7, 15e3],
        ),
        ("٢٠ € ، ۱٬۲۰۰ €", "€", [20, 1200]),
        ("$2B, $1.5T, $3 trillion, $4MM", "$", [2e9, 1.5e12, 3e12, 4e6]),
        ("a $20 t-shirt, a) $5 b) $6", "$", [20, 5, 6]),
        ("₹2 lakh", "INR", [200_000]),
        ("价格是300元", "CNY", [300]),
    ],
)
def test_amounts(text, currency, amounts):
    assert amounts_in(text, currency) == amounts
