"""Reading code and its tests with a parser. Each language gives its rules as a `Syntax`."""
