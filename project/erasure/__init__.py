"""Finding one person's data in everything that is stored, and erasing it. `eraser` tells the story in order."""
