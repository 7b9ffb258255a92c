"""Train and fit what finds obstructions and passers-by. docs/obstructions.md gives the commands."""
