import unittest

from shop import total


class Total(unittest.TestCase):
    def test_prices_add_up(self):
        self.assertEqual(total([200, 300]), 500)
