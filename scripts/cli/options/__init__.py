"""Options that several commands share. Like the commands, they import the library only when they are used."""
