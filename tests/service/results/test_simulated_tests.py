"""The intervals keep their promise although they are looked at every day."""

from tests.service.results.simulation import SHOPS, Shop, coverage, false_claims, lognormal, power

HEAVY_TAILED = Shop(200, 0.2, 0.1, lognormal(1.5))


def test_at_most_a_twentieth_of_tests_with_no_effect_ever_claim_one():
    _, anywhere = false_claims(HEAVY_TAILED, 300, seed=5)
    assert anywhere <= 0.05


def test_a_planted_rise_stays_inside_its_interval():
    assert coverage(HEAVY_TAILED, 100, seed=6) >= 0.95


def test_a_large_rise_is_proven_in_a_few_thousand_carts():
    assert power(Shop(100, 0.4, 0.5, lognormal(0.7)), 100, seed=7, rise=0.5) >= 0.95


def test_customers_with_many_carts_cause_no_false_claims():
    in_words, _ = false_claims(SHOPS["repeat"], 100, seed=8)
    assert in_words <= 0.05
