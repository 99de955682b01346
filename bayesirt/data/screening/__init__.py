"""Ask whether each row is a person, each column an item, and each code an answer.

The questions are put to a sample of the rows, by tests that allow for chance. A no is an error.
"""
