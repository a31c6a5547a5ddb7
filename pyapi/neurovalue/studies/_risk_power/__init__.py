"""The `power risky-choice` study: the people and trials that the tests of `risk` need."""
