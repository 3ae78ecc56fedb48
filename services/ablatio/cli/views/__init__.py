"""How documents look in the terminal."""
