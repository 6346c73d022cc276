"""Files that ship with the program: weights, recipes, pictures and templates."""

from pathlib import Path

FOLDER = Path(__file__).parent
