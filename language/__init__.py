"""What users write with. Nothing here decides a claim."""
