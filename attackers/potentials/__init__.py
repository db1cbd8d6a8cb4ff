"""The attack on any learner: a rule on each step's TD error, and the search for the potential that makes it cheap."""
