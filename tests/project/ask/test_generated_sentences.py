import pytest

from benchmarks import figure_check, phrasings


@pytest.mark.parametrize("name", phrasings.SETS)
def test_nearly_every_false_sentence_is_removed_and_nearly_every_true_one_kept(name):
    cases = list(figure_check.cases(*phrasings.SETS[name], rounds=1))

    for is_false, least in ((True, 0.99), (False, 0.95)):
        found = [each for each in cases if bool(each.fault) == is_false]
        wrong = [each for each in found if not each.is_right]
        assert 1 - len(wrong) / len(found) >= least, wrong
