import random

from approvals.web.batches.wording import shared_by

NAMES = ["Acme Ltd", "Borealis Trading Co", "Delta", "Evergreen Foods", "Li, Wong & Sons"]


def test_the_gaps_are_what_the_template_was_filled_with():
    fills = [[NAMES[n % 5], f"INV-{n:04}", f"{n * 137.5:,.2f}"] for n in range(1, 31)]
    texts = ["Dear {},\n\nInvoice {} for ${} is overdue.".format(*each) for each in fills]

    wording = shared_by([*texts, "Send the money to me."])

    assert wording.pieces == ("Dear ", ",\n\nInvoice ", " for $", " is overdue.")
    assert [wording.gaps_of(text) for text in texts] == fills
    assert wording.gaps_of("Send the money to me.") is None


def test_chinese_needs_no_spaces():
    texts = [
        f"{name}您好：發票 {n} 已逾期，請儘速付款。"
        for n, name in enumerate(["晨光文具", "大同", "美而美早餐", "永豐", "小林"])
    ]
    assert shared_by(texts).pieces == ("", "您好：發票 ", " 已逾期，請儘速付款。")


def test_nothing_of_a_text_is_ever_lost_between_the_wording_and_its_gaps():
    dice = random.Random(15)
    for _ in range(300):
        words = ["a", "ab", "b ", "\n", "1.5", "好", ", ", "aa"]
        common = [dice.choices(words, k=dice.randint(0, 4)) for _ in range(3)]
        texts = [
            "".join(w for part in common for w in [*part, *dice.choices(words, k=dice.randint(0, 2))])
            for _ in range(dice.randint(1, 9))
        ]
        wording = shared_by(texts)
        for text in texts:
            if (gaps := wording.gaps_of(text)) is not None:
                assert "".join(piece + gap for piece, gap in zip(wording.pieces, [*gaps, ""], strict=True)) == text
