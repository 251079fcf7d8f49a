from benchmarks import free_prose


def test_no_false_sentence_stands_and_nearly_every_true_one_is_kept():
    cases = [each for path in free_prose.SETS for each in free_prose.cases(path)]
    true = [each for each in cases if not each.fault]
    removed = [each.text for each in true if not each.is_kept]

    assert [each.text for each in cases if each.fault and each.is_kept] == []
    assert len(removed) <= 0.06 * len(true), removed
