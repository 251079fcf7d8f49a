from benchmarks import free_prose

STANDS_THOUGH_FALSE = {
    "Login tickets take 3.2 hours at most.",
    "The longest wait at Northgate in February was 45 minutes.",
    "Shipping was $47.40.",
}


def test_no_more_false_sentences_stand_than_those_known_and_nearly_every_true_one_is_kept():
    cases = [each for path in free_prose.SETS for each in free_prose.cases(path)]
    true = [each for each in cases if not each.fault]
    removed = [each.text for each in true if not each.is_kept]

    assert {each.text for each in cases if each.fault and each.is_kept} == STANDS_THOUGH_FALSE
    assert len(removed) <= 0.06 * len(true), removed
