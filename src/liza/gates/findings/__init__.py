"""One file for each kind of finding on tests. Each is a pure function: results in, findings out."""
