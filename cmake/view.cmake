# The viewer: its server, and its page built into the program.
