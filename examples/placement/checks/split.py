from money import split_bill

assert sorted(split_bill(100, 3)) == [33, 33, 34]
try:
    split_bill(100, -7)
except ValueError as error:
    assert "-7" in str(error), error
else:
    raise AssertionError("a number of people below one was taken")
