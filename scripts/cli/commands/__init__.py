"""One module per command. Each defines `command`, and imports the library inside it so that --help stays quick."""
