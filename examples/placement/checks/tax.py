from money import add_tax

results = [add_tax(1000, 20), add_tax(150, 3), add_tax(50, 3)]
assert results == [1200, 154, 52] and all(isinstance(result, int) for result in results), results
