"""What the test suites share: ways to write traces, to run the program, and to judge what it gives."""
