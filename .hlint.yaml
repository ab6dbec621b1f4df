# The programs in test/ and examples/ are written for the closures that they make, which these
# hints would change.
- ignore: {name: Avoid lambda, within: Main}
- ignore: {name: Eta reduce, within: [Main, Example]}
- ignore: {name: Redundant evaluate, within: Main}
- ignore: {name: Use newtype instead of data, within: Main}
