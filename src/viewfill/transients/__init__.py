"""What `clean` removes: passers-by and their shadows, and who stays."""
