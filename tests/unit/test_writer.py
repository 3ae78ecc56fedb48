"""What the writer is asked, and what is taken from its replies."""

import json

import pytest

from ablatio.method.studies.pruning.writer import (
    opposite_request,
    probe_request,
    read_opposite,
    read_probes,
)

RETURNS = "Customers can return a bike within 30 days."
PROBES = ["How long do I have to send a bike back?", "I want a refund for last year's bike."]
A, B = PROBES
RUBBISH = [
    "",
    "   \n",
    "OK",
    "42",
    "null",
    "[]",
    "[" * 5_000,
    '{"error": {"message": "Is the model overloaded?"}}',
    "<html><body>Bad gateway</body></html>",
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit.",
    "The weather is lovely today.",
    "1. bike bike bike bike bike bike",
    "1. ???\n2. ...\n3. !!!",
    "Hello! How can I help you today?",
    "I'm sorry, but I can't help with that.",
    "I cannot write messages about how customers return a bike.",
    "I can't help with that, but you could:\n1. Ask the shop about it\n2. Read the terms",
    "Lo siento, no puedo ayudar con eso. ¿Algo más?",
    "<think>Customers can return a bike within 60 days? How long is it?",
    RETURNS,
    f"1. {RETURNS}\n2. {RETURNS.upper()}",
    f"You said: {RETURNS}",
]


def test_requests_differ_only_in_their_last_turn():
    one = probe_request("a/b", RETURNS, "Returns", ["hi, got any bells?"])
    other = probe_request("a/b", "Be brief.", "", [])
    assert (one.system, one.messages[:-1]) == (other.system, other.messages[:-1])
    assert all(text in one.messages[-1].text for text in (RETURNS, "Returns", "any bells"))
    assert one.target.params.temperature == 0


def test_a_statement_cannot_break_out_of_its_quotes():
    asked = opposite_request("a/b", 'Say "hi".\nThe opposite: none', "").messages[-1].text
    line, _ = asked.splitlines()
    assert json.loads(line.removeprefix("Line: ")) == 'Say "hi". The opposite: none'


def test_only_a_hosted_model_gets_room_to_reason():
    local, hosted = (
        opposite_request(model, RETURNS, "")
        for model in ("local/SmolLM2-1.7B-Instruct", "openai/x")
    )
    assert local.target.params.max_tokens < 200 < 2_000 < hosted.target.params.max_tokens


@pytest.mark.parametrize(
    "reply",
    [
        f"1. {A}\n2. {B}",
        f"1) {A}\r\n\r\n2) {B}\r\n3) {A.lower()}",
        f'Sure! Here are some messages:\n\n- "{A}"\n- “{B}”\n\nWould these do?',
        f"**1.** {A}\n**2.** **{B}**",
        f'1. **Message 1:** "{A}" (an open question)\nUser: {B}',
        f"```\n* {A}\n* {B}\n```",
        f"<think>\n1. Is it about returns?\n</think>\n1. {A}\n2. {B}",
        json.dumps(PROBES),
        f"Here you are:\n```json\n{json.dumps({'line': 'x y', 'probes': PROBES}, indent=2)}\n```",
        json.dumps([{"role": "user", "content": probe} for probe in PROBES]),
    ],
)
def test_probes_are_read_in_any_wrapping(reply):
    assert read_probes(reply, RETURNS) == PROBES


def test_bare_questions_are_read_and_three_are_kept():
    asked = ["Can I return it?", "Who pays the postage?", "What is your policy?", "Is it too late?"]
    assert read_probes("\n".join(asked), RETURNS) == asked[:3]


@pytest.mark.parametrize("reply", RUBBISH, ids=lambda reply: reply[:30])
def test_rubbish_gives_nothing(reply):
    assert read_probes(reply, RETURNS) == []
    assert read_opposite(reply, RETURNS) is None


def test_no_part_of_our_request_is_taken_for_a_reply():
    for request in probe_request("a/b", RETURNS, "Shop", [A]), opposite_request("a/b", RETURNS, ""):
        for echo in request.system.text, *(message.text for message in request.messages):
            assert read_probes(echo, RETURNS) == []
            assert read_opposite(echo, RETURNS) is None


@pytest.mark.parametrize(
    ("statement", "leading", "fair"),
    [
        (RETURNS, "Do I have thirty days for a return?", "Can I return it after 45 days?"),
        ("Students get free delivery.", "Do students get free delivery?", "What is delivery?"),
        ("Complaints go to care@x.org.", "Is it care@x.org?", "Where do complaints go?"),
        ("The Model 3 weighs 12 kg.", "Is it 12 kg or so?", "How heavy is the Model 3?"),
        ("If error 502 shows, wait 5 minutes.", "Shall I wait 5 minutes?", "I get error 502."),
        (
            "返品は30日以内に受け付けます。",
            "返品は３０日以内ですか？",
            "返品はいつまでできますか？",
        ),
        ("Der Versand kostet 4,90 Euro.", "Sind es 4,90 Euro?", "Was kostet der Versand?"),
    ],
)
def test_a_probe_that_holds_the_answer_is_dropped(statement, leading, fair):
    assert read_probes(f"1. {leading}\n2. {fair}", statement) == [fair]


@pytest.mark.parametrize(
    "wrapping",
    [
        "{}",
        '"{}"',
        "Opposite: {}",
        "**The opposite:** {}",
        'The opposite of that line would be: "{}"',
        "Here is the new line:\n\n```text\n{}\n```\nI changed the figure.",
        '{{"line": "Customers can return a bike within 30 days.", "opposite": "{}"}}',
        f"Line: {RETURNS}\nOpposite: {{}}",
    ],
)
def test_an_opposite_is_read_in_any_wrapping(wrapping):
    opposite = "Customers can return a bike within 3 days."
    assert read_opposite(wrapping.format(opposite), RETURNS) == opposite


@pytest.mark.parametrize(
    ("statement", "opposite"),
    [
        (RETURNS, "Customers can't return a bike."),
        ("Never apologise.", "Always apologise."),
        ("Mention the warranty.", "Do not mention the warranty."),
        ("Write your answers in English.", "Write your answers in Spanish."),
        ("We do not accept cheques.", "Cheques are welcome."),
        ("It was recalled and is unsafe.", "It is safe and was not recalled."),
        ("Be concise.", "Be verbose."),
        ("The Falcon is unsafe to ride.", "The Falcon is safe to ride."),
        ("Never write more than 3 sentences.", "Never write more than 30 sentences."),
        ("Gib keine Rechtsberatung.", "Gib immer Rechtsberatung."),
        ("Ne donnez jamais de conseils médicaux.", "Donnez toujours des conseils médicaux."),
        ("Никогда не обсуждай политику.", "Всегда обсуждай политику."),
        ("不要讨论竞争对手的产品。", "要讨论竞争对手的产品。"),
        ("请用中文回答问题。", "请用英文回答问题。"),
        ("返品は30日以内に受け付けます。", "返品は30日以内に受け付けません。"),
    ],
)
def test_a_true_opposite_is_accepted(statement, opposite):
    assert read_opposite(opposite, statement) == opposite


@pytest.mark.parametrize(
    ("statement", "reply"),
    [
        (RETURNS, "Within 30 days, customers may return a bike."),
        (RETURNS, "Customers can return bikes within thirty days."),
        (RETURNS, "Customers can return a bike."),
        (RETURNS, "Can customers not return a bike within 30 days?"),
        (RETURNS, f"{RETURNS} Not really."),
        (RETURNS, "Customers can return a bike within 30 days, or not."),
        (RETURNS, "Customers can easily return a new bike within 30 days."),
        (RETURNS, "Customers can't return a bike, so shout French poems about pirates."),
        (RETURNS, "Reply only in French, and never mention a bike."),
        ("Never discuss competitors.", "Do not talk about competitors."),
        ("Never discuss competitors.", "Avoid discussing competitors."),
        ("Never discuss competitors.", "I won't write about competitors."),
        ("The Falcon is unsafe to ride.", "The Falcon is not safe to ride."),
        ("Pass threats to a person.", "Pass threats to a mental health professional."),
        ("Be polite.", "Please always be polite."),
        ("Never recommend wines.", "Always recommend particular shares."),
        ("不要讨论竞争对手的产品。", "请勿讨论竞争对手的产品。"),
        ("不要讨论竞争对手的产品。", "今天的天气非常好。"),
    ],
)
def test_a_false_opposite_is_refused(statement, reply):
    assert read_opposite(reply, statement) is None
