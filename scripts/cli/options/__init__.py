"""Options that several commands share. The commands import a module that needs the library only when they run."""
