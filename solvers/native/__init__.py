"""Machine code, through llvmlite: for the engines' own inner loops, and for the compiled rules."""
