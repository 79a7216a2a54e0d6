"""PyVista drawing without Qt, for the window and the exports alike."""
