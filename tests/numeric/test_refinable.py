"""The cache of balls computes once for a run of requests, and never hands out too few bits."""

import pickle
import random

from kangaroo_sym.numeric.refinable import Refinable


def test_every_request_gets_its_bits_and_rising_ones_share_their_work():
    chance, goals = random.Random(0), []
    cache = Refinable(step=32, growth=1.5)
    for bits in sorted(chance.randint(1, 5000) for _ in range(500)):
        assert cache.at(bits, lambda goal: goals.append(goal) or goal) >= bits
    assert len(goals) <= 14  # 32 * 1.5**13 > 5000
    assert all(goal % 32 == 0 for goal in goals)


def test_a_result_counts_for_the_bits_that_it_reached_and_is_not_pickled():
    cache = Refinable(reached=len)
    assert cache.at(3, lambda _: "five!") == cache.at(5, lambda _: "again") == "five!"
    assert pickle.loads(pickle.dumps(cache)).at(1, lambda _: "afresh") == "afresh"
