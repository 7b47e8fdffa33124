def total(prices, discount=0):
    """Return what to charge, in whole cents, after a discount in percent."""
    if discount:
        return sum(prices) * discount // 100
    return sum(prices)
