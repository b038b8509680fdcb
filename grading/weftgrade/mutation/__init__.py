"""Testing the tests with changed copies of the reference. It is not handed out."""
